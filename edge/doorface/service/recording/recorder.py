"""Turns a door's events and scenes into rows of the history, and keeps their sightings."""

import math
import time
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone

from msgspec.structs import replace

from doorface.service.recording.untracked import Episode, Untracked
from doorface.store.history.visit import Visit, milliseconds
from doorface.store.history.writer import HistoryWriter
from doorface.store.retention import Retention
from doorface.store.sightings import Sightings
from doorface.vision.model.events import Event, EventType
from doorface.vision.model.scene import Scene
from doorface.vision.pipeline import TrackState

PRUNE_INTERVAL_S = 300.0


def wall_time(time_s: float) -> datetime:
    """When a moment on the monotonic clock was."""
    return datetime.now(timezone.utc) - timedelta(seconds=max(0.0, time.monotonic() - time_s))


class Recorder:
    """A visit is written at each verdict, so that a kill cannot hide who was let in, and again when it ends."""

    def __init__(
        self, door: str, retention: Retention, history: HistoryWriter | None, sightings: Sightings | None
    ) -> None:
        self._door, self._retention, self._history, self._sightings = door, retention, history, sightings
        self._started_s: dict[int, float] = {}
        self._open: dict[int, Visit] = {}
        self._untracked = Untracked()
        self._pruned_s = -math.inf
        self._is_clock_wrong = False

    def note_event(self, event: Event, visit_id: str, bundle_id: str, time_s: float) -> None:
        row = self._open.pop(event.track, None) or Visit(visit_id, self._door, 0, 0, "undecided")
        started_s = min(time_s, self._started_s.setdefault(event.track, time_s))
        row = self._dated(replace(row, bundle=bundle_id or None), started_s, time_s)
        if event.type is EventType.LEFT:
            del self._started_s[event.track]
            row = replace(
                row,
                reason=event.reason.value if event.reason else row.reason,
                withheld=event.withheld.value if event.withheld and row.verdict == "recognized" else None,
                sighting=self._keep_sighting(event),
                is_open=False,
            )
        else:
            row = self._open[event.track] = _with_verdict(row, event)
        if self._history:
            self._history.add(row)

    def note_step(self, scene: Scene, tracks: Sequence[TrackState], time_s: float, is_clock_wrong: bool) -> None:
        self._is_clock_wrong = is_clock_wrong
        self._started_s = {track.number: self._started_s.get(track.number, time_s) for track in tracks}
        self._log(self._untracked.step(scene, set(self._started_s), time_s))
        if time_s - self._pruned_s >= PRUNE_INTERVAL_S:
            self._pruned_s = time_s
            self._prune()
            self._retention.save_if_due()

    def close(self) -> None:
        self._log(self._untracked.finish())
        if self._history:
            self._history.close()
        self._retention.save()

    def _keep_sighting(self, event: Event) -> str | None:
        # Dated by a clock that is behind, it would expire as soon as the clock was set.
        name = self._sightings.save(event, self._retention.now()[1]) if self._sightings else None
        if name:
            self._prune()
        return name

    def _prune(self) -> None:
        if self._sightings:
            self._sightings.prune(*self._retention.now(), timedelta(seconds=self._retention.running_s))

    def _log(self, episodes: Sequence[Episode]) -> None:
        for each in episodes:
            row = Visit(each.visit, self._door, 0, 0, each.verdict, reason=each.reason.value, is_open=each.is_open)
            if self._history:
                self._history.add(self._dated(row, each.start_s, each.end_s))

    def _dated(self, row: Visit, start_s: float, end_s: float) -> Visit:
        """Dates a visit's start and end together, so that setting the clock during it does not change its length."""
        end = wall_time(end_s)
        start_ms, end_ms = milliseconds(end - timedelta(seconds=end_s - start_s)), milliseconds(end)
        return replace(row, start_ms=start_ms, end_ms=end_ms, is_clock_wrong=self._is_clock_wrong)


def _with_verdict(row: Visit, event: Event) -> Visit:
    """The row after `recognized`, `authenticated` or `unknown`. Once a resident is named in it, they stay."""
    if row.verdict == "authenticated" or (row.person and not event.person):
        return row
    return replace(
        row,
        verdict=event.type.value,
        person=event.person.name if event.person else None,
        person_id=event.person.id if event.person else None,
        reason=event.reason.value if event.reason else None,
        withheld=event.withheld.value if event.withheld else None,
        score=None if event.score is None else round(event.score, 3),
        is_open=True,
    )
