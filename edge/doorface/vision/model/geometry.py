"""Faces, crops and transforms, in the pixels of the camera's frame."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box


@dataclass(frozen=True, eq=False)
class Face:
    """Where a face is.

    `roll_deg` is clockwise in the picture, about the box's centre. `landmarks`, if the detector has them, is (5, 2):
    the eyes, the nose and the mouth's corners, the picture's left first.
    """

    box: Box
    roll_deg: float = 0.0
    confidence: float = 1.0
    landmarks: Floats | None = None


def bounds(image: Image) -> Box:
    return Box(0, 0, image.shape[1], image.shape[0])


def crop(image: Image, box: Box) -> tuple[Image, Box]:
    """The whole pixels of `box` that lie inside the picture, and where they lie. There may be none."""
    inside = box.intersection(bounds(image))
    left, top = round(inside.x), round(inside.y)
    pixels = image[top : round(inside.y + inside.h), left : round(inside.x + inside.w)]
    return pixels, Box(left, top, pixels.shape[1], pixels.shape[0])


def resize(image: Image, width: int, height: int) -> Image:
    """Resizes without aliasing. Exact halving is several times cheaper than INTER_AREA at an odd ratio."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        even = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
        image = cv2.resize(even, (even.shape[1] // 2, even.shape[0] // 2), interpolation=cv2.INTER_AREA)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)


def rescale(image: Image, factor: float) -> Image:
    return resize(image, max(1, round(image.shape[1] * factor)), max(1, round(image.shape[0] * factor)))


def roll_of(landmarks: Floats) -> float:
    """From a face's five landmarks. Taken from eyes to mouth, since the eyes coincide in a profile."""
    across, down = (landmarks[3] + landmarks[4] - landmarks[0] - landmarks[1]).tolist()
    return math.degrees(math.atan2(-across, down))


def similarity_transform(source: Floats, target: Floats) -> Floats:
    """The (2, 3) rotation, scale and shift that lays (n, 2) `source` on `target` with least squared error."""
    start, end = source @ [1, 1j], target @ [1, 1j]
    spread = start - start.mean()
    factor = np.vdot(spread, end - end.mean()) / np.vdot(spread, spread)
    shift = end.mean() - factor * start.mean()
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])


def upright_transform(face: Face, face_px: float, side_px: int) -> Floats:
    """The (2, 3) transform that undoes the roll and centres the face, `face_px` in size, in a square."""
    matrix = cv2.getRotationMatrix2D(face.box.centre, face.roll_deg, face_px / face.box.size)
    matrix[:, 2] += side_px / 2 - np.array(face.box.centre)
    return matrix


def transform_points(matrix: Floats, points: Floats) -> Floats:
    return np.asarray(points @ matrix[:, :2].T + matrix[:, 2])


def warp(image: Image, matrix: Floats, side_px: int, border: int = cv2.BORDER_CONSTANT) -> Image:
    """A square cut out by a similarity transform. A large face is drawn larger and then shrunk, so as not to alias."""
    oversampling = 2 ** max(0, int(-math.log2(math.hypot(*matrix[0, :2]))))
    larger = matrix * oversampling
    larger[:, 2] += (oversampling - 1) / 2
    side = side_px * oversampling
    return resize(cv2.warpAffine(image, larger, (side, side), borderMode=border), side_px, side_px)


def grey_of(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def upright_crop(image: Image, face: Face, side_px: int, face_px: float | None = None) -> Image:
    """A grey square round the face with its roll undone. The box fills it, unless `face_px` says otherwise."""
    matrix = upright_transform(face, face_px or side_px, side_px)
    return grey_of(warp(image, matrix, side_px, cv2.BORDER_REPLICATE))
