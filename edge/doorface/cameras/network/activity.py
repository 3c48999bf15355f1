"""Signs that someone has come, from a stream's thumbnails and from the sizes of its packets."""

import math
from collections import deque
from statistics import median

import cv2
import numpy as np

from doorface.vision.gate import tiles
from doorface.vision.gate.difference import differing_pixels
from doorface.vision.model.arrays import Image
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame

REFERENCE_S = 1.5
# A small spot that keeps changing, such as a clock drawn on the picture, is no visitor. The pipeline still searches
# it in every frame that is decoded.
MAX_SPOT_SHARE = 0.005
MAX_IGNORED_SHARE = 0.03
SPOT_MEMORY_S = 30.0
CHANGES_TO_IGNORE = 2.5
# Wider than high, to take in a clock's slower digits.
SPOT_MARGIN = np.ones((3, 13), np.uint8)

SIZE_SMOOTHING = 0.2
SIZE_GROWTH = 1.2
MIN_GROWTH_BYTES = 200
REMEMBERED_KEY_INTERVALS = 5


class SceneChange:
    def __init__(self, zone: Box) -> None:
        self._zone = tiles.pixels_of(tiles.touching(zone)).astype(np.uint8)
        self._reference: Image | None = None
        self._reference_s = self._counted_s = -math.inf
        self._changes = np.zeros(self._zone.shape, np.float32)
        self._uncounted = np.zeros_like(self._zone)
        self._watched: Image = self._zone

    def has_changed(self, frame: Frame) -> bool:
        """Against a frame up to a few seconds older, so that slow movement adds up and daylight does not."""
        if self._reference is None:
            self._reference, self._reference_s = frame.thumbnail, frame.time_s
            return True
        differing = differing_pixels(frame, self._reference) & self._zone
        has_changed = bool((differing & self._watched).any())
        self._uncounted |= differing
        if frame.time_s - self._counted_s >= REFERENCE_S:
            self._count(frame.time_s)
        if has_changed or frame.time_s - self._reference_s >= REFERENCE_S:
            self._reference, self._reference_s = frame.thumbnail, frame.time_s
        return has_changed

    def _count(self, time_s: float) -> None:
        differing, self._uncounted = self._uncounted, np.zeros_like(self._zone)
        self._changes *= math.exp((self._counted_s - time_s) / SPOT_MEMORY_S)
        self._counted_s = time_s
        if differing.mean() <= MAX_SPOT_SHARE:
            self._changes += cv2.dilate(differing, SPOT_MARGIN)
        ignored = self._changes >= CHANGES_TO_IGNORE
        self._watched = self._zone & ~ignored if ignored.mean() <= MAX_IGNORED_SHARE else self._zone


class PacketGrowth:
    """At a variable bit rate, packets grow when something moves. That is a hint to look early, and never relied on."""

    def __init__(self) -> None:
        self._size = self._peak = 0.0
        self._peaks: deque[float] = deque(maxlen=REMEMBERED_KEY_INTERVALS)
        self._limit = math.inf

    def has_grown(self, size: int, is_key: bool) -> bool:
        if not is_key:
            self._size += SIZE_SMOOTHING * (size - self._size)
            self._peak = max(self._peak, self._size)
        elif self._peak:
            self._peaks.append(self._peak)
            self._peak, self._limit = 0.0, SIZE_GROWTH * median(self._peaks) + MIN_GROWTH_BYTES
        return self._size > self._limit
