"""Finds the dark frames of a flickering or strobing light, so that sampling at an interval cannot lock onto them."""

from collections import deque

import cv2

from doorface.vision.model.frame import Frame

WINDOW_S = 0.55
# Contrast is compared, and not brightness, so that frames which a strobe turns white are passed over too.
MIN_CONTRAST_SHARE = 0.5
SAMPLES_PER_SIDE = 24


class Flicker:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, float]] = deque()

    def is_dark(self, frame: Frame) -> bool:
        """Takes every frame in order. True only after dark, lit, dark: a light that goes out is not flicker."""
        level = contrast(frame)
        while self._recent and not 0 <= frame.time_s - self._recent[0][0] <= WINDOW_S:
            self._recent.popleft()
        self._recent.append((frame.time_s, level))
        least = MIN_CONTRAST_SHARE * max(level for _, level in self._recent)
        if level >= least:
            return False
        dark = [level < least for _, level in self._recent]
        return not all(dark[dark.index(True) :])


def contrast(frame: Frame) -> float:
    """The standard deviation of a sparse grid of grey levels."""
    stored = frame.picture.stored
    down, across = (max(1, side // SAMPLES_PER_SIDE) for side in stored.shape[:2])
    return float(cv2.meanStdDev(frame.picture.to_grey(stored[::down, ::across]))[1][0, 0])
