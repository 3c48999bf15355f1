"""Holds a camera's frames to a rate."""

import math

GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


class RateLimit:
    """`is_dithered` moves each frame's place in its interval, so as not to keep step with a flickering light."""

    def __init__(self, max_fps: float, is_dithered: bool = False) -> None:
        self._interval_s, self._dither = 1 / max_fps, GOLDEN_RATIO if is_dithered else 0.0
        self._slot_s, self._phase = -math.inf, 0.0

    def admits(self, time_s: float) -> bool:
        if time_s < self._slot_s + self._phase * self._interval_s:
            return False
        # The slots may fall a little behind, so that a camera that sends at just this rate loses nothing.
        slack = 1.5 if self._dither else 0.25
        self._slot_s = max(self._slot_s, time_s - slack * self._interval_s) + self._interval_s
        self._phase = (self._phase + self._dither) % 1
        return True
