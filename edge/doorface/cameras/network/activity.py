"""Tells when something new has come into view, and learns where the picture always moves, as in wind or rain."""

import math
from collections import deque
from statistics import median

import cv2
import numpy as np

from doorface.vision.gate import tiles
from doorface.vision.gate.difference import differing_pixels
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.timing import is_due

REFERENCE_S = 1.5
# Changes are averaged over this many thumbnail pixels a side. Leaves and rain then mostly cancel, and a body does not.
PATCH_PX = 9
# In grey levels, and thumbnail pixels. A fainter or smaller change is only searched for a face.
MIN_CHANGE, MIN_NEW_PX = 4.0, 40
# What is usual in one place is usual this far around it, in thumbnail pixels: the next car takes another line.
SPREAD = np.ones((25, 49), np.uint8)

PERIOD_S = 2.0
# A period is learned only after this many more have shown no face, so that a visitor's approach is never learned.
PENDING_PERIODS = 2
MEMORY_PERIODS = 150
# A new connection starts as if it had seen this many still periods. With so few, it learns quickly at first.
PRIOR_PERIODS = 4
# A change is new above this multiple. So one that comes in fewer than one period in 36, its square, stays new.
TIMES_RMS = 6.0

SIZE_SMOOTHING = 0.2
MIN_GROWTH = 0.2
MIN_GROWTH_BYTES = 200
REMEMBERED_KEY_INTERVALS = 5


class UsualChange:
    """The running root mean square of each period's largest change, for one value or for each pixel."""

    def __init__(self) -> None:
        self._peak = self._mean_square = np.zeros((), np.float32)
        self._pending: deque[Floats] = deque()
        self._periods = PRIOR_PERIODS
        self.limit: Floats = self._mean_square
        """A change above this is new."""

    def note(self, change: Floats | float) -> None:
        self._peak = np.maximum(self._peak, change)

    def end_period(self, had_face: bool) -> None:
        self._pending.append(self._peak)
        self._peak = np.zeros((), np.float32)
        if had_face:
            self._pending.clear()
        elif len(self._pending) > PENDING_PERIODS:
            self._learn(self._pending.popleft())

    def _learn(self, peak: Floats) -> None:
        self._periods = min(self._periods + 1, MEMORY_PERIODS)
        self._mean_square = self._mean_square + (peak**2 - self._mean_square) / self._periods
        self.limit = TIMES_RMS * np.sqrt(self._mean_square)


class Activity:
    """Judges a stream's pictures and the growth of its packets, each against what is usual without a visitor."""

    def __init__(self, zone: Box) -> None:
        self._zone = tiles.pixels_of(tiles.touching(zone))
        self._reference: Image | None = None
        self._reference_s = self._period_s = -math.inf
        self._had_face = False
        self._usual_change, self._usual_growth = UsualChange(), UsualChange()

    def shows_something_new(self, frame: Frame) -> bool:
        """Compares with a frame up to a few seconds older, so that slow movement adds up and daylight does not."""
        if is_due(frame.time_s, self._period_s, PERIOD_S):
            self._usual_change.end_period(self._had_face)
            self._usual_growth.end_period(self._had_face)
            self._period_s, self._had_face = frame.time_s, False
        is_new = self._reference is None or self._differs_unusually(frame, self._reference)
        if is_new or frame.time_s - self._reference_s >= REFERENCE_S:
            self._reference, self._reference_s = frame.thumbnail, frame.time_s
        return is_new

    def is_unusual_growth(self, growth: float) -> bool:
        return growth > MIN_GROWTH and growth > float(self._usual_growth.limit)

    def note_packet(self, growth: float, has_face: bool) -> None:
        self._had_face |= has_face
        if growth > 0:
            self._usual_growth.note(growth)

    def _differs_unusually(self, frame: Frame, reference: Image) -> bool:
        differing = differing_pixels(frame, reference) & self._zone
        if not differing.any():
            return False
        difference = cv2.subtract(frame.thumbnail, reference, dtype=cv2.CV_32F) * differing
        change = np.abs(cv2.blur(difference, (PATCH_PX, PATCH_PX), borderType=cv2.BORDER_CONSTANT))
        self._usual_change.note(cv2.dilate(change, SPREAD))
        return int((change > np.maximum(MIN_CHANGE, self._usual_change.limit)).sum()) >= MIN_NEW_PX


class PacketGrowth:
    """At a variable bit rate, packets grow when something moves. That is a hint to look early, and never relied on."""

    def __init__(self) -> None:
        self._size = self._peak = 0.0
        self._peaks: deque[float] = deque(maxlen=REMEMBERED_KEY_INTERVALS)
        self._typical = math.inf

    def growth(self, size: int, is_key: bool) -> float:
        """The share by which the latest packets exceed the peaks of recent key intervals. Negative if they do not."""
        if not is_key:
            self._size += SIZE_SMOOTHING * (size - self._size)
            self._peak = max(self._peak, self._size)
        elif self._peak:
            self._peaks.append(self._peak)
            self._peak, self._typical = 0.0, median(self._peaks)
        return (self._size - MIN_GROWTH_BYTES) / self._typical - 1
