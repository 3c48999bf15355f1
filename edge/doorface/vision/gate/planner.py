"""Combines the frame skip and the skin filter into the regions to search."""

import math

import numpy as np

from doorface.vision.gate import tiles
from doorface.vision.gate.difference import differing_pixels
from doorface.vision.gate.frame_skip import FrameSkip
from doorface.vision.gate.skin import skin_tiles
from doorface.vision.model.arrays import Image
from doorface.vision.model.box import Box
from doorface.vision.model.frame import THUMBNAIL_SIZE, Frame
from doorface.vision.model.shortcuts import Shortcuts
from doorface.vision.model.timing import is_due
from doorface.vision.model.watch import WHOLE_FRAME

CHANGE_SWEEP_S = 0.55
# Whatever differs at all from when it was last swept is searched at the first interval, and the zone at the second.
SWEEP_S, FULL_SWEEP_S = 2.0, 60.0
MOTION_HOLD_S = 3.0
# Of the zone's brighter parts, in grey levels. Two levels, so that the report does not flicker at dusk.
DARK_BELOW, LIGHT_ABOVE = 30, 40


class SearchPlanner:
    """Changed skin is searched at once, any other change soon, a faint one later, and the whole zone rarely."""

    def __init__(self, zone: Box = WHOLE_FRAME, shortcuts: Shortcuts | None = None) -> None:
        self._shortcuts = shortcuts or Shortcuts()
        self._frame_skip = FrameSkip()
        self._zone = tiles.touching(zone)
        self._unsearched = self._zone.copy()
        self._change_swept_s = self._swept_s = self._fully_swept_s = self._moved_s = -math.inf
        self._swept: Image = np.zeros(THUMBNAIL_SIZE[::-1], np.uint8)
        self.motion = self.too_dark = False

    def regions(self, frame: Frame) -> list[Box]:
        time_s = frame.time_s
        thumbnail = frame.thumbnail
        changed = self._frame_skip.changed_tiles(thumbnail) & self._zone
        is_sweep = is_due(time_s, self._swept_s, SWEEP_S)
        if is_sweep:
            # The finer test also overrules the frame skip, which takes a change of exposure for movement.
            differing = tiles.split(differing_pixels(frame, self._swept)).any(axis=-1) & self._zone
            changed &= differing
            self._unsearched |= differing
        self._note_scene(thumbnail, changed, time_s)
        self._unsearched |= changed if self._shortcuts.frame_skip else self._zone
        if is_sweep:
            chosen = self._sweep(thumbnail, time_s)
        elif not self._unsearched.any():
            return []
        elif is_due(time_s, self._change_swept_s, CHANGE_SWEEP_S) or not self._shortcuts.skin_filter:
            self._change_swept_s = time_s
            chosen = self._unsearched.copy()
        else:
            chosen = self._unsearched & skin_tiles(tiles.thumbnail(frame.image if frame.small is None else frame.small))
        self._unsearched &= ~chosen
        return tiles.regions(chosen, Box(0, 0, *frame.size))

    def _sweep(self, thumbnail: Image, time_s: float) -> Image:
        self._swept_s = self._change_swept_s = time_s
        chosen = self._unsearched.copy()
        if is_due(time_s, self._fully_swept_s, FULL_SWEEP_S):
            self._fully_swept_s, chosen = time_s, self._zone
        np.copyto(self._swept, thumbnail, where=tiles.pixels_of(chosen | ~self._zone))
        return chosen

    def _note_scene(self, thumbnail: Image, changed: Image, time_s: float) -> None:
        # The first frame has no earlier one, so it counts as no motion.
        if changed.any() and self._fully_swept_s > -math.inf:
            self._moved_s = time_s
        self.motion = time_s - self._moved_s < MOTION_HOLD_S
        levels = np.sort(tiles.mean_levels(thumbnail)[self._zone])
        self.too_dark = bool(levels[len(levels) * 3 // 4] < (LIGHT_ABOVE if self.too_dark else DARK_BELOW))
