"""Kernel mean-shift tracking on a colour histogram (Kumar 4, after Comaniciu, Ramesh and Meer)."""

import math

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box

LEVELS = 16
# The face is resampled to a fixed size, so that the cost does not grow as it comes near.
RADIUS_PX = 10
WINDOW_PX = 48
MAX_STEPS = 8
SETTLED_PX = 0.2

_AXIS = np.arange(WINDOW_PX) - (WINDOW_PX - 1) / 2
_GRID = np.array(np.meshgrid(_AXIS, _AXIS)).reshape(2, -1)
_PLACE_VALUES = np.array([[LEVELS**2, LEVELS, 1]], np.float32)


class MeanShift:
    def __init__(self, image: Image, box: Box) -> None:
        self._target = _histogram(_colour_bins(image, box), *_CENTRED)

    def locate(self, image: Image, start: Box) -> tuple[Box, float]:
        """The best place near `start`, and its Bhattacharyya coefficient (18), from 0 to 1."""
        bins = _colour_bins(image, start)
        offset = np.zeros(2)
        for _ in range(MAX_STEPS):
            inside, kernel = _kernel(offset) if offset.any() else _CENTRED
            seen = bins[inside]
            # The Epanechnikov profile has a constant slope, so the step is a plain weighted mean.
            weights = np.sqrt(self._target[seen] / _histogram(bins, inside, kernel)[seen])
            if not weights.any():
                break
            previous, offset = offset, _GRID[:, inside] @ weights / weights.sum()
            if math.dist(offset, previous) < SETTLED_PX:
                break
        # The coefficient's sum over the colours, taken pixel by pixel, at the place where the last step began.
        likeness = float(kernel @ weights)
        shift_x, shift_y = (offset / (2 * RADIUS_PX) * [start.w, start.h]).tolist()
        return Box(start.x + shift_x, start.y + shift_y, start.w, start.h), likeness


def _colour_bins(image: Image, box: Box) -> Image:
    (x, y), across, down = box.centre, box.w / (2 * RADIUS_PX), box.h / (2 * RADIUS_PX)
    to_frame = np.array([[across, 0, x + across * _AXIS[0]], [0, down, y + down * _AXIS[0]]])
    window = cv2.warpAffine(image, to_frame, (WINDOW_PX, WINDOW_PX), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return cv2.transform((window // (256 // LEVELS)).astype(np.uint16), _PLACE_VALUES).ravel().astype(np.intp)


def _kernel(offset: Floats) -> tuple[Image, Floats]:
    """The pixels that it covers, and their weights, which sum to 1."""
    room = (RADIUS_PX**2 - (_AXIS - offset[0]) ** 2 - ((_AXIS - offset[1]) ** 2)[:, np.newaxis]).ravel()
    (inside,) = (room > 0).nonzero()
    weights = room[inside]
    return inside, weights / weights.sum()


def _histogram(bins: Image, inside: Image, kernel: Floats) -> Floats:
    return np.bincount(bins[inside], kernel, LEVELS**3)


_CENTRED = _kernel(np.zeros(2))
