"""Viola-Jones, on a picture rotated so that tilted faces stand upright (Gupta 3.1)."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face, crop, grey_of, rescale, transform_points, upright_transform, warp
from doorface.vision.model.overlap import suppress_overlaps
from doorface.vision.model.profile import Detector

WINDOW_PX = 20
SCAN_ROLLS_DEG = (0, -30, 30)
SCAN_SCALE_STEP = 1.2
# A rotated picture is twice the area, so it is searched only for somewhat larger faces.
TILTED_RESOLUTION = 0.6
CLOSE_UP_FACE_PX = 28
CLOSE_UP_PX = 48
CLOSE_UP_SIZES_PX = (22, 37)
MIN_NEIGHBOURS = 2
HALF_CONFIDENCE_NEIGHBOURS = 3


class ViolaJones(Detector):
    def __init__(self, cascade_xml: bytes, rolls_deg: Sequence[float] = SCAN_ROLLS_DEG) -> None:
        storage = cv2.FileStorage(cascade_xml.decode(), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        self._cascade = cv2.CascadeClassifier()
        if not self._cascade.read(storage.getFirstTopLevelNode()):
            raise ValueError("not a cascade")
        self._rolls_deg = rolls_deg

    def scan(self, image: Image, region: Box, min_face_px: float) -> list[Face]:
        pixels, region = crop(image, region)
        if not pixels.size:
            return []
        factor = min(1.0, WINDOW_PX / min_face_px)
        grey = _stretch(rescale(grey_of(pixels), factor))
        faces = []
        for roll_deg in self._rolls_deg:
            share = TILTED_RESOLUTION if roll_deg else 1
            rotated, to_frame = _rotate(rescale(grey, share), roll_deg)
            to_frame = to_frame / (factor * share) + [[0, 0, region.x], [0, 0, region.y]]
            faces += self._detect(rotated, to_frame, roll_deg, SCAN_SCALE_STEP, (WINDOW_PX, max(rotated.shape)))
        return suppress_overlaps(faces)

    def confirm(self, image: Image, guess: Face) -> Face | None:
        matrix = upright_transform(guess, CLOSE_UP_FACE_PX, CLOSE_UP_PX)
        grey = _stretch(grey_of(warp(image, matrix, CLOSE_UP_PX, cv2.BORDER_REPLICATE)))
        faces = self._detect(grey, cv2.invertAffineTransform(matrix), guess.roll_deg, 1.1, CLOSE_UP_SIZES_PX)
        return max(faces, key=lambda face: face.confidence, default=None)

    def check(self, image: Image, face: Face) -> float:
        found = self.confirm(image, face)
        return found.confidence if found else 0.0

    def _detect(
        self, grey: Image, to_frame: Floats, roll_deg: float, step: float, sizes: tuple[int, int]
    ) -> list[Face]:
        smallest, largest = ((size, size) for size in sizes)
        boxes, neighbours = self._cascade.detectMultiScale2(grey, step, MIN_NEIGHBOURS, 0, smallest, largest)
        scale = math.hypot(*to_frame[0, :2])
        faces = []
        # Sorted, since OpenCV's order depends on its threads.
        for (x, y, side, _), count in sorted(
            zip(np.asarray(boxes).tolist(), np.asarray(neighbours).tolist(), strict=True)
        ):
            centre = transform_points(to_frame, np.array([x + side / 2, y + side / 2])).tolist()
            faces.append(
                Face(
                    Box.around(centre[0], centre[1], side * scale, side * scale),
                    roll_deg,
                    count / (count + HALF_CONFIDENCE_NEIGHBOURS),
                )
            )
        return faces


def _stretch(grey: Image) -> Image:
    """Stretches the contrast. OpenCV skips windows of low contrast, which in a dim picture is all of them."""
    return cv2.normalize(grey, np.empty_like(grey), 0, 255, cv2.NORM_MINMAX)


def _rotate(grey: Image, roll_deg: float) -> tuple[Image, Floats]:
    """The whole picture with the roll undone, and the transform back."""
    height, width = grey.shape
    matrix = cv2.getRotationMatrix2D((0, 0), roll_deg, 1)
    corners = transform_points(matrix, np.array([[0, 0], [width, 0], [0, height], [width, height]]))
    matrix[:, 2] = -corners.min(axis=0)
    size = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    return cv2.warpAffine(grey, matrix, size), cv2.invertAffineTransform(matrix)
