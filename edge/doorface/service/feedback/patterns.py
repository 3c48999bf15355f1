"""Chooses the pattern for whoever is at the door.

Only two things count: how many faces are in view, and `authenticated`. A name, a verdict or a reason would tell a
stranger or a photo's holder which check had failed.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence

from doorface.vision.model.events import Event, EventType
from doorface.vision.model.frame import Frame
from doorface.vision.pipeline import TrackState

Pattern = tuple[float, ...]
"""Seconds on, off, on and so on."""

SEEN: Pattern = (0.08,)
PLEASE_TURN: Pattern = (0.25, 0.25, 0.25)
ACCEPTED: Pattern = (1.5,)

# Many people turn enough as they walk up.
FIRST_PROMPT_S = 2.0
PROMPT_INTERVAL_S = 3.0
# Stop asking in the end, since a photo, a wreath or a chatting neighbour never turns as asked.
MAX_PROMPTS = 5
# A face that is lost and found again within this time has not arrived anew.
ABSENCE_S = 3.0
PAUSE_S = 1.0


class Feedback:
    def __init__(self, play: Callable[[Pattern], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._play, self._clock = play, clock
        self._faces, self._faces_seen_s = 0, 0.0
        """The most faces that were in view lately, and when."""
        self._prompts_s: deque[float] = deque()
        self._accepted: set[int] = set()  # tracks
        self._quiet_until_s = -math.inf

    def note_tracks(self, tracks: Sequence[TrackState], _frame: Frame | None) -> None:
        """Call at every step, after its events."""
        if not tracks and not self._faces:
            return
        now_s = self._clock()
        has_arrived = len(tracks) > self._faces
        if len(tracks) >= self._faces or now_s - self._faces_seen_s >= ABSENCE_S:
            self._faces, self._faces_seen_s = len(tracks), now_s
        if has_arrived and len(tracks) > len(self._accepted):
            self._prompts_s = deque(now_s + FIRST_PROMPT_S + each * PROMPT_INTERVAL_S for each in range(MAX_PROMPTS))
            self._show(SEEN, now_s)
        elif self._prompts_s and now_s >= self._prompts_s[0]:
            self._prompts_s.popleft()
            if tracks:
                self._show(PLEASE_TURN, now_s)

    def note_event(self, event: Event, _payload: Mapping[str, object], _frame: Frame | None) -> None:
        if event.type is EventType.LEFT:
            self._accepted.discard(event.track)
        elif event.type is EventType.AUTHENTICATED and event.track not in self._accepted:
            self._accepted.add(event.track)
            self._prompts_s.clear()
            self._quiet_until_s = -math.inf
            self._show(ACCEPTED, self._clock())

    def _show(self, pattern: Pattern, now_s: float) -> None:
        """Plays a pattern, unless another has only just played: two together would look like a third."""
        if now_s >= self._quiet_until_s:
            self._quiet_until_s = now_s + sum(pattern) + PAUSE_S
            self._play(pattern)
