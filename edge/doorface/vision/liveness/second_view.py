"""What the pipeline shares with whoever reads the second camera."""

import math
from collections import deque
from enum import Enum

from doorface.vision.gate.denoise import denoised, noise_share
from doorface.vision.model.frame import Frame

KEPT_S = 0.5
# Frames are wanted for this long after a track last asked, and the camera has failed if it gives none for this long.
WANTED_S, SILENT_S = 1.0, 1.0


class Flaw(str, Enum):
    """What seems wrong with the two cameras, judged by a face in front of them."""

    LATE = "late"
    NO_FACE = "no_face"
    TOO_CLOSE = "too_close"
    TOO_FAR_APART = "too_far_apart"
    OUT_OF_STEP = "out_of_step"


class SecondView:
    """The reader adds frames while `is_wanted`, and sets `is_faulty`. All times are on the first camera's clock."""

    def __init__(self) -> None:
        self.is_faulty = False
        self.flaw: Flaw | None = None
        """From the latest visit that showed one, until somebody is authenticated."""
        self.lag_s = 0.0
        """By how much the second camera's times were later than the first's, when somebody was last authenticated."""
        self._frames: deque[Frame] = deque()
        self._asked_s = self._heard_s = -math.inf

    @property
    def has_failed(self) -> bool:
        return self.is_faulty or self._asked_s - self._heard_s > SILENT_S

    def is_wanted(self, time_s: float) -> bool:
        return time_s <= self._asked_s + WANTED_S

    def ask(self, time_s: float) -> None:
        """Says that a named track needs the frames from now on."""
        if not self.is_wanted(time_s):
            self._heard_s = time_s
        self._asked_s = time_s
        if self.has_failed and not self.is_faulty:
            self.flaw = Flaw.LATE

    def add(self, frame: Frame) -> None:
        """A frame that is too old, or of unknown age, counts for nothing."""
        if not frame.is_fresh or frame.time_s < self._asked_s - KEPT_S:
            return
        self._frames.append(denoised(frame, noise_share(frame)))
        self._heard_s = max(self._heard_s, frame.time_s)
        while self._frames[0].time_s < frame.time_s - KEPT_S:
            self._frames.popleft()

    def frames_after(self, time_s: float) -> list[Frame]:
        return [frame for frame in self._frames if frame.time_s > max(time_s, self._asked_s - KEPT_S)]
