"""Whether a frame is recent enough to open a door, and the lag that the status reports."""

from collections import deque
from dataclasses import replace

from doorface.vision.model.frame import Frame

MAX_AGE_S = 1.0
# The lag is the least age in this time, so that catching up after an idle spell does not count as lag.
LAG_WINDOW_S = 3.0
LAG_HYSTERESIS_S = 0.75


class Freshness:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, float, bool]] = deque()
        self.lag_s: float | None = None
        """Whole seconds: 0 while frames are fresh, and None while their age is unknown."""

    def judged(self, frame: Frame, now_s: float) -> Frame:
        """The frame, marked stale if it is too old by now. One that comes marked is of unknown age."""
        age_s = now_s - frame.time_s
        is_fresh = frame.is_fresh and age_s <= MAX_AGE_S
        self._recent.append((now_s, age_s, is_fresh))
        while now_s - self._recent[0][0] > LAG_WINDOW_S:
            self._recent.popleft()
        self._update_lag()
        return frame if is_fresh == frame.is_fresh else replace(frame, is_fresh=False)

    def _update_lag(self) -> None:
        least_s = min(age_s for _, age_s, _ in self._recent)
        if any(is_fresh for _, _, is_fresh in self._recent):
            self.lag_s = 0.0
        elif least_s <= MAX_AGE_S:
            # A lag that was measured stands until fresh frames come, through the reconnections that it causes.
            self.lag_s = self.lag_s or None
        elif not self.lag_s or abs(least_s - self.lag_s) > LAG_HYSTERESIS_S:
            self.lag_s = float(round(least_s))
