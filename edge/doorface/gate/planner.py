"""Combines the frame skip and the skin filter into the regions to search."""

import math

from doorface.arrays import Image
from doorface.gate import tiles
from doorface.gate.frame_skip import FrameSkip
from doorface.gate.skin import skin_tiles
from doorface.geometry import Box, bounds
from doorface.timing import is_due

CHANGE_SWEEP_S = 0.4
FULL_SWEEP_S = 2.0


class SearchPlanner:
    """Changed skin is searched at once, any other change soon, and the whole frame now and then."""

    def __init__(self) -> None:
        self._frame_skip = FrameSkip()
        self._unsearched = tiles.everywhere()
        self._change_swept_s = self._fully_swept_s = -math.inf

    def regions(self, image: Image, time_s: float) -> list[Box]:
        thumbnail = tiles.thumbnail(image)
        self._unsearched |= self._frame_skip.changed_tiles(thumbnail)
        if is_due(time_s, self._fully_swept_s, FULL_SWEEP_S):
            self._fully_swept_s = self._change_swept_s = time_s
            chosen = tiles.everywhere()
        elif not self._unsearched.any():
            return []
        elif is_due(time_s, self._change_swept_s, CHANGE_SWEEP_S):
            self._change_swept_s = time_s
            chosen = self._unsearched.copy()
        else:
            chosen = self._unsearched & skin_tiles(thumbnail)
        self._unsearched &= ~chosen
        return tiles.regions(chosen, bounds(image))
