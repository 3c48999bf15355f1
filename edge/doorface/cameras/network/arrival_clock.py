"""Dates the pictures of an MJPEG stream that has no timestamps.

A link with a backlog never rests. So when several pictures in a row each come after a pause, and then come quickly,
nothing is queued and they are new. Other pictures are dated by counting on from there at the camera's rate.
"""

import math

from doorface.cameras.freshness import MAX_AGE_S
from doorface.cameras.network.multipart import Part

PROMPT_IN_A_ROW = 3
# A shorter pause is this process's own work, and a longer one may be a stall.
MIN_PAUSE_S, MAX_PAUSE_S = 0.005, 0.7


class ArrivalClock:
    def __init__(self) -> None:
        self.is_trusted = False
        self._ended_s = self._rested_s = self._time_s = -math.inf
        self._interval_s = math.inf
        self._prompt = 0

    def date(self, part: Part) -> float:
        pause_s = part.began_s - self._ended_s
        is_prompt = max(MIN_PAUSE_S, part.ended_s - part.began_s) <= pause_s <= MAX_PAUSE_S
        self._prompt = self._prompt + 1 if is_prompt else 0
        if self._prompt >= PROMPT_IN_A_ROW:
            self._rested_s = self._time_s = part.began_s
            self._interval_s = part.ended_s - self._ended_s
        elif self._interval_s == math.inf:
            self._time_s = part.began_s
        else:
            self._time_s = min(part.began_s, self._time_s + self._interval_s)
        self._ended_s = part.ended_s
        self.is_trusted = part.ended_s - self._rested_s <= MAX_AGE_S
        return self._time_s
