"""Finds the visits that raise no event: faces that got no track, and lasting motion with no face."""

import math
import secrets
from dataclasses import dataclass, field

from doorface.vision.gate.planner import MOTION_HOLD_S
from doorface.vision.model.events import Reason
from doorface.vision.model.scene import Scene

# A person who walks up or away is first motion, then a face too small, then a track. That is one visit.
HANDOVER_S = 3.0
# The scene reports motion for a while after any change, even a single flicker.
MIN_MOTION_S = MOTION_HOLD_S + 2.0
# After this long, it is logged without waiting to see whether a track follows.
LASTING_S = 20.0
# What comes back this soon extends the same row, so that a busy street cannot flood the history.
MERGE_S = 30.0


@dataclass
class Episode:
    """A time during which one thing was seen. Times are on the monotonic clock."""

    verdict: str
    reason: Reason
    start_s: float
    end_s: float
    visit: str = field(default_factory=lambda: secrets.token_hex(8))
    is_open: bool = True
    is_logged: bool = False


class Untracked:
    def __init__(self) -> None:
        self._episodes: dict[Reason, Episode] = {}
        self._tracks: set[int] = set()
        self._track_began_s = self._track_ended_s = self._face_seen_s = -math.inf

    def step(self, scene: Scene, tracks: set[int], time_s: float) -> list[Episode]:
        """Returns the episodes whose rows are to be written now."""
        if tracks - self._tracks:
            self._track_began_s = time_s
        if self._tracks - tracks:
            self._track_ended_s = time_s
        self._tracks = tracks
        seen = {reason: "ignored" for _, reason in scene.ignored}
        if tracks or seen:
            self._face_seen_s = time_s
        elif scene.motion and time_s - self._face_seen_s > HANDOVER_S:
            seen[Reason.NO_FACE] = "motion"
        for key, verdict in seen.items():
            was_there = key in self._episodes and self._episodes[key].end_s >= self._track_ended_s - 1
            # A face that appears as a track ends is that visitor, walking away.
            if was_there or time_s - self._track_ended_s >= HANDOVER_S:
                episode = self._episodes.setdefault(key, Episode(verdict, key, time_s, time_s))
                episode.end_s, episode.is_open = time_s, True
                if verdict == "motion" and scene.too_dark:
                    episode.reason = Reason.TOO_DARK
        return [episode for key, episode in list(self._episodes.items()) if self._is_due(key, episode, time_s)]

    def finish(self) -> list[Episode]:
        return self.step(Scene(), self._tracks, math.inf)

    def _is_due(self, key: Reason, episode: Episode, time_s: float) -> bool:
        quiet_s, lasted_s = time_s - episode.end_s, episode.end_s - episode.start_s
        if quiet_s < HANDOVER_S:
            is_due = not episode.is_logged and lasted_s >= LASTING_S
        else:
            is_due = episode.is_open and (episode.is_logged or self._deserves_row(episode))
            episode.is_open = False
            if quiet_s > MERGE_S or not (is_due or episode.is_logged):
                del self._episodes[key]
        episode.is_logged |= is_due
        return is_due

    def _deserves_row(self, episode: Episode) -> bool:
        if episode.verdict == "motion":
            return episode.end_s - episode.start_s >= MIN_MOTION_S and self._face_seen_s < episode.end_s
        # A face that vanished as a track began has become that track.
        return self._track_began_s <= max(episode.start_s, episode.end_s - HANDOVER_S)
