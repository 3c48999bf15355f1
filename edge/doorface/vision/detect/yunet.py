"""YuNet (Wu, Peng and Yu 2023): face boxes with five landmarks."""

import itertools
import math
from collections.abc import Iterator
from functools import lru_cache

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
# The network needs about 100 bytes a pixel, and onnxruntime keeps them, so a larger picture is scanned in tiles.
# A face that is too large for their overlap is found in the next level.
MAX_TILE_PX = 608
TILE_OVERLAP_PX = 96
# Landmarks are at their best on an upright face of about this size.
CLOSE_UP_FACE_PX = 72
CLOSE_UP_PX = 128
# Enough to follow a face, for a quarter of the work.
GLANCE_FACE_PX, GLANCE_PX = 42, 64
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
        while min(levels[-1].shape[:2]) > LARGEST_FACE_PX or max(levels[-1].shape[:2]) > MAX_TILE_PX:
            levels.append(rescale(levels[-1], 1 / 4))
        faces = []
        for level in levels:
            to_frame = np.array([[region.w / level.shape[1], 0, region.x], [0, region.h / level.shape[0], region.y]])
            faces += [_to_face(row, to_frame) for row in self._detect_in_tiles(level)]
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

    def glance(self, image: Image, guess: Face) -> Face | None:
        return self._face_near(image, guess, GLANCE_FACE_PX, GLANCE_PX)

    def _close_up(self, image: Image, guess: Face) -> Face | None:
        return self._face_near(image, guess, CLOSE_UP_FACE_PX, CLOSE_UP_PX)

    def _face_near(self, image: Image, guess: Face, face_px: int, side_px: int) -> Face | None:
        matrix = upright_transform(guess, face_px, side_px)
        to_frame = cv2.invertAffineTransform(matrix)
        faces = [_to_face(row, to_frame) for row in self._detect(warp(image, matrix, side_px))]
        near = [face for face in faces if face.box.distance(guess.box) < MAX_CLOSE_UP_SHIFT]
        return min(suppress_overlaps(near), key=lambda face: face.box.distance(guess.box), default=None)

    def _detect_in_tiles(self, image: Image) -> Iterator[Floats]:
        height, width = image.shape[:2]
        for (top, bottom), (left, right) in itertools.product(_spans(height), _spans(width)):
            for row in self._detect(image[top:bottom, left:right]):
                row[_ACROSS] += left
                row[_DOWN] += top
                x, y, w, h = row[1:5].tolist()
                if not (_is_cut(x, w, left, right, width) or _is_cut(y, h, top, bottom, height)):
                    yield row

    def _detect(self, image: Image) -> Floats:
        """(n, 15): confidence, centre, extent and landmarks of each face."""
        height, width = (math.ceil(side / STRIDES[-1]) * STRIDES[-1] for side in image.shape[:2])
        batch = np.zeros((1, 3, height, width), np.float32)
        batch[0, :, : image.shape[0], : image.shape[1]] = cv2.split(image)
        rows = _decode(self._network.run(batch, OUTPUTS), _cells(height, width))
        if len(rows) < 2:
            return rows
        corners_and_extents = np.concatenate([rows[:, 1:3] - rows[:, 3:5] / 2, rows[:, 3:5]], axis=1)
        return rows[list(cv2.dnn.NMSBoxes(corners_and_extents.tolist(), rows[:, 0].tolist(), 0, 0.3))]


def _spans(length: int) -> list[tuple[int, int]]:
    """The start and end of each tile along one side."""
    count = max(1, math.ceil((length - TILE_OVERLAP_PX) / (MAX_TILE_PX - TILE_OVERLAP_PX)))
    starts = [(length - TILE_OVERLAP_PX) * index // count for index in range(count + 1)]
    return [(start, following + TILE_OVERLAP_PX) for start, following in itertools.pairwise(starts)]


def _is_cut(centre: float, extent: float, start: int, end: int, length: int) -> bool:
    """Whether a face reaches a border that its tile shares with another."""
    return (start > 0 and centre - extent / 2 <= start + 1) or (end < length and centre + extent / 2 >= end - 1)


@lru_cache(maxsize=32)
def _cells(height: int, width: int) -> Floats:
    """(cells, 3): the column, row and stride of each cell, in the order of the outputs."""
    levels = []
    for stride in STRIDES:
        row, column = np.indices((height // stride, width // stride), np.float32).reshape(2, -1)
        levels.append(np.column_stack([column, row, np.full_like(row, stride)]))
    return np.concatenate(levels)


def _decode(outputs: list[Floats], cells: Floats) -> Floats:
    """A row, as `_detect` gives it, for each cell that sees a face."""
    is_face, is_object, boxes, points = (np.concatenate(outputs[head::4], axis=1)[0] for head in range(4))
    squared = is_face * is_object
    hits = (squared >= MIN_CONFIDENCE**2).nonzero()[0]
    rows = np.concatenate([np.sqrt(squared[hits]), boxes[hits], points[hits]], axis=1, dtype=np.float64)
    rows[:, 3:5] = np.exp(rows[:, 3:5])
    rows[:, _ACROSS] += cells[hits, :1]
    rows[:, _DOWN] += cells[hits, 1:2]
    rows[:, 1:] *= cells[hits, 2:]
    return rows


def _to_face(row: Floats, to_frame: Floats) -> Face:
    points = transform_points(to_frame, row[1:].reshape(7, 2))
    (a, b, _), (c, d, _) = to_frame.tolist()
    confidence, _, _, width, height = row[:5].tolist()
    x, y = points[0].tolist()
    box = Box.around(x, y, width * math.hypot(a, c), height * math.hypot(b, d))
    return Face(box, roll_of(points[2:]), confidence, points[2:])
