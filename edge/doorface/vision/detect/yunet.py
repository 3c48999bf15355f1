"""YuNet (Wu, Peng and Yu 2023): face boxes with five landmarks."""

import math

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face, crop, rescale, roll_of, transform_points, upright_transform, warp
from doorface.vision.model.overlap import suppress_overlaps
from doorface.vision.network import Network

STRIDES = (8, 16, 32)
OUTPUTS = [f"{head}_{stride}" for stride in STRIDES for head in ("cls", "obj", "bbox", "kps")]
# The columns of a decoded row that count from the cell's corner.
_ACROSS = np.array([1, 5, 7, 9, 11, 13])
_DOWN = _ACROSS + 1
MIN_CONFIDENCE = 0.5
# The sizes of face that the network finds.
SMALLEST_FACE_PX = 12
LARGEST_FACE_PX = 240
# Below this, shrinking a region saves next to nothing and costs faint faces.
SMALLEST_SCAN_PX = 160
# Landmarks are at their best on an upright face of about this size.
CLOSE_UP_FACE_PX = 72
CLOSE_UP_PX = 128
SETTLED_ROLL_DEG = 5
SURE_CONFIDENCE = 0.89
TRIAL_ROLL_DEG = 35
MAX_ROLL_DEG = 70
MAX_CLOSE_UP_SHIFT = 0.6


class YuNet:
    def __init__(self, graph: bytes) -> None:
        self._network = Network(graph)

    def scan(self, image: Image, region: Box, min_face_px: float) -> list[Face]:
        pixels, region = crop(image, region)
        if not pixels.size:
            return []
        factor = min(1.0, max(SMALLEST_FACE_PX / min_face_px, SMALLEST_SCAN_PX / max(pixels.shape[:2])))
        levels = [rescale(pixels, factor)]
        while min(levels[-1].shape[:2]) > LARGEST_FACE_PX:
            levels.append(rescale(levels[-1], 1 / 4))
        faces = []
        for level in levels:
            to_frame = np.array([[region.w / level.shape[1], 0, region.x], [0, region.h / level.shape[0], region.y]])
            faces += self._detect(level, to_frame)
        return suppress_overlaps(faces)

    def confirm(self, image: Image, guess: Face) -> Face | None:
        face = self._close_up(image, guess)
        if face and face.confidence < SURE_CONFIDENCE:
            # On a face tilted by 30 degrees or more, the network draws upright landmarks and is merely less sure.
            for tilt in (-TRIAL_ROLL_DEG, TRIAL_ROLL_DEG):
                trial = Face(guess.box, float(np.clip(guess.roll_deg + tilt, -MAX_ROLL_DEG, MAX_ROLL_DEG)))
                other = self._close_up(image, trial)
                if other and other.confidence >= SURE_CONFIDENCE:
                    face, guess = other, trial
                    break
        # It under-reports a smaller roll too, so a large correction earns a second look.
        if face and abs(face.roll_deg - guess.roll_deg) > SETTLED_ROLL_DEG:
            return self._close_up(image, face)
        return face

    def _close_up(self, image: Image, guess: Face) -> Face | None:
        matrix = upright_transform(guess, CLOSE_UP_FACE_PX, CLOSE_UP_PX)
        faces = self._detect(warp(image, matrix, CLOSE_UP_PX), cv2.invertAffineTransform(matrix))
        near = [face for face in faces if face.box.distance(guess.box) < MAX_CLOSE_UP_SHIFT]
        return min(suppress_overlaps(near), key=lambda face: face.box.distance(guess.box), default=None)

    def _detect(self, image: Image, to_frame: Floats) -> list[Face]:
        height, width = (math.ceil(side / STRIDES[-1]) * STRIDES[-1] for side in image.shape[:2])
        batch = np.zeros((1, 3, height, width), np.float32)
        batch[0, :, : image.shape[0], : image.shape[1]] = image.transpose(2, 0, 1)
        outputs = self._network.run(batch, OUTPUTS)
        rows = np.concatenate(
            [_decode(outputs[4 * level : 4 * level + 4], stride, width) for level, stride in enumerate(STRIDES)]
        )
        corners_and_extents = np.column_stack([rows[:, 1:3] - rows[:, 3:5] / 2, rows[:, 3:5]])
        best = cv2.dnn.NMSBoxes(corners_and_extents.tolist(), rows[:, 0].tolist(), 0, 0.3)
        return [_to_face(rows[index], to_frame) for index in best]


def _decode(heads: list[Floats], stride: int, width: int) -> Floats:
    """(n, 15): confidence, centre, extent and landmarks of each cell that sees a face."""
    is_face, is_object, boxes, points = (head[0] for head in heads)
    squared = is_face[:, 0] * is_object[:, 0]
    (hits,) = (squared >= MIN_CONFIDENCE**2).nonzero()
    if not len(hits):
        return np.empty((0, 15))
    rows = np.concatenate([np.sqrt(squared[hits, np.newaxis]), boxes[hits], points[hits]], axis=1, dtype=np.float64)
    rows[:, 3:5] = np.exp(rows[:, 3:5])
    row, column = np.divmod(hits[:, np.newaxis], width // stride)
    rows[:, _ACROSS] += column
    rows[:, _DOWN] += row
    rows[:, 1:] *= stride
    return rows


def _to_face(row: Floats, to_frame: Floats) -> Face:
    landmarks = transform_points(to_frame, row[5:].reshape(5, 2))
    extent = row[3:5] * np.linalg.norm(to_frame[:, :2], axis=0)
    box = Box.around(*transform_points(to_frame, row[1:3]).tolist(), *extent.tolist())
    return Face(box, roll_of(landmarks), float(row[0]), landmarks)
