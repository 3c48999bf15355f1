"""Steers exposure by the face, since a camera meters the whole scene and a doorway is often backlit."""

import math

TARGET_LEVEL = 115
GOOD_LEVELS = (85, 160)
MAX_STEP_STOPS = 1.0
MAX_STOPS = 2.0
# The camera needs some frames to settle, and a reading from before that would overshoot.
SETTLE_S = 0.7
# Whoever comes next stands in the same light, so the correction outlasts a short absence.
FORGET_AFTER_S = 30.0


class ExposureSteering:
    def __init__(self) -> None:
        self.stops = 0.0
        self._changed_s = self._seen_s = -math.inf
        self._level: float | None = None

    def update(self, level: float | None, time_s: float) -> bool:
        """Adjusts `stops` for a face's brightness, and returns whether it changed. A repeated `level` is stale."""
        is_new, self._level = level != self._level, level
        stops = self.stops
        if level is None:
            stops = 0.0 if time_s - self._seen_s >= FORGET_AFTER_S else stops
        else:
            self._seen_s = time_s
            if is_new and time_s - self._changed_s >= SETTLE_S and not GOOD_LEVELS[0] <= level <= GOOD_LEVELS[1]:
                step = _clip(math.log2(TARGET_LEVEL / max(level, 1)), MAX_STEP_STOPS)
                stops = _clip(stops + step, MAX_STOPS)
        if stops == self.stops:
            return False
        self.stops, self._changed_s = stops, time_s
        return True


def _clip(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))
