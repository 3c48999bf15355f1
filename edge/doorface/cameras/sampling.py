"""Chooses a few of a video's frames."""

import math
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto

from doorface.vision.gate.flicker import MIN_CONTRAST_SHARE, WINDOW_S, Flicker, contrast
from doorface.vision.model.frame import Frame
from doorface.vision.model.timing import is_due

# This often, a run is made long enough to show a flicker that the key frames are in step with.
FLICKER_CHECK_INTERVAL_S = 20.0
# In grey levels. A frame with less may be a flicker's dark phase, and then its neighbours are needed.
USABLE_CONTRAST = 20


class Need(Enum):
    """How far a packet is wanted."""

    NONE = auto()
    AS_REFERENCE = auto()
    """Only if other frames are predicted from it."""
    FULL = auto()


class Selection:
    """Chooses packets to decode, and then frames to keep. This one takes everything."""

    def need(self, time_s: float, is_key: bool) -> Need:
        return Need.FULL

    def keeps(self, frame: Frame) -> bool:
        return True


class Thinner(Selection):
    """Leaves out the frames that no other is predicted from, but keeps at least every `step`-th."""

    def __init__(self, fps: float, step: int, wants_all: Callable[[], bool]) -> None:
        self._fps, self._step, self._wants_all = fps, step, wants_all
        self._doubted_s = self._kept_s = 0.0
        self._has_long_runs = False

    def need(self, time_s: float, is_key: bool) -> Need:
        is_reserved = self._wants_all() or (self._has_long_runs and round(time_s * self._fps) % self._step == 0)
        return Need.FULL if is_reserved or time_s - self._doubted_s < WINDOW_S else Need.AS_REFERENCE

    def keeps(self, frame: Frame) -> bool:
        self._has_long_runs |= round((frame.time_s - self._kept_s) * self._fps) > self._step
        self._kept_s = frame.time_s
        if contrast(frame) < USABLE_CONTRAST:
            self._doubted_s = frame.time_s
        return True


def evenly(frames: Iterable[Frame], interval_s: float) -> Iterator[Frame]:
    flicker, sampled_s = Flicker(), -math.inf
    for frame in frames:
        if not flicker.is_dark(frame) and is_due(frame.time_s, sampled_s, interval_s):
            sampled_s = frame.time_s
            yield frame


class Skimmer(Selection):
    """Takes a run of frames after a key frame: one for each `interval_s` that has passed since the last run."""

    def __init__(self, interval_s: float, step_s: float) -> None:
        self._interval_s, self._step_s = interval_s, step_s
        self._taken = 0
        self._taken_s = self._key_s = self._run_end_s = self._checked_s = -math.inf
        self._is_running = False
        self._flicker = Flicker()
        self._flickered = False
        self._best_contrast = self._least_contrast = 0.0

    def need(self, time_s: float, is_key: bool) -> Need:
        if time_s < self._key_s - 1:
            # The timestamps started again, and no longer say how far the video has come.
            self._run_end_s, self._is_running = math.inf, True
        if is_key and self._owed(time_s) > 0:
            self._start_run(time_s)
        elif time_s > self._run_end_s:
            self._is_running = False
        return Need.FULL if self._is_running else Need.NONE

    def keeps(self, frame: Frame) -> bool:
        level = contrast(frame)
        self._best_contrast = max(self._best_contrast, level)
        is_dark = self._flicker.is_dark(frame)
        self._flickered |= is_dark
        if is_dark or level < self._least_contrast:
            return False
        if self._owed(frame.time_s) <= 0 or not is_due(frame.time_s, self._taken_s, self._step_s):
            return False
        self._taken, self._taken_s = self._taken + 1, frame.time_s
        return True

    def _start_run(self, time_s: float) -> None:
        length_s = (self._owed(time_s) - 1) * self._step_s
        if self._flickered or is_due(time_s, self._checked_s, FLICKER_CHECK_INTERVAL_S):
            self._checked_s = time_s
            length_s += WINDOW_S
        # A run's first frames come before its own flicker can be seen, so they are judged by the run before.
        self._least_contrast = MIN_CONTRAST_SHARE * self._best_contrast if self._flickered else 0.0
        self._flickered, self._best_contrast = False, 0.0
        self._key_s, self._is_running = time_s, True
        self._run_end_s = max(self._run_end_s, time_s + length_s + self._step_s / 10)

    def _owed(self, time_s: float) -> int:
        return round(time_s / self._interval_s) + 1 - self._taken
