"""Dates each event, applies people's dates and hours, and hands it to the hub, standard output and the history."""

import json
import logging
import os
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from doorface.service.recording.recorder import Recorder, wall_time
from doorface.store.loader import BundleLoader
from doorface.store.visit_id import visit_id
from doorface.vision.model.events import Event, EventType, Person, Withheld
from doorface.vision.model.frame import Frame
from doorface.vision.model.scene import Scene
from doorface.vision.pipeline import TrackState

STANDARD_OUTPUT = 1

Outlet = Callable[[Event, Mapping[str, object], Frame | None], None]
"""Takes an event, its payload, and the frame that caused it."""
Watcher = Callable[[Sequence[TrackState], Frame | None], None]
"""Is shown the live tracks and the frame at every step."""

log = logging.getLogger(__name__)


def is_barred(event: Event, loader: BundleLoader) -> bool:
    """Whether the person has been suspended, which can happen while a frame is being analysed."""
    return event.person is not None and event.type is not EventType.LEFT and not loader.admits(event.person)


class Journal:
    """Prints each event on standard output, with or without a broker."""

    def __init__(self) -> None:
        self._is_failing = False

    def __call__(self, _event: Event, payload: Mapping[str, object], _frame: Frame | None) -> None:
        try:
            # Unbuffered, or lines would pile up in memory while the disk is full.
            os.write(STANDARD_OUTPUT, f"{json.dumps(payload)}\n".encode())
        except BrokenPipeError:
            raise
        except OSError as error:
            if not self._is_failing:
                log.warning("events cannot be printed: %s", error.strerror)
            self._is_failing = True
        else:
            self._is_failing = False


class Reporter:
    def __init__(
        self,
        device: str,
        loader: BundleLoader,
        outlets: Iterable[Outlet],
        recorder: Recorder | None = None,
        watchers: Iterable[Watcher] = (),
    ) -> None:
        self._device, self._loader, self._outlets = device, loader, list(outlets)
        self._recorder, self._watchers = recorder, list(watchers)
        self._run = secrets.token_hex(16)
        self._seen: dict[Person, tuple[float, str]] = {}  # monotonic and wall time, the latest last
        self._refused: dict[int, Withheld] = {}  # by track

    def report(self, events: Iterable[Event], bundle_id: str, time_s: float, frame: Frame | None = None) -> None:
        """Events are dated by their frame, so that a delay in this process counts towards their age."""
        for unchecked in events:
            when = wall_time(time_s)
            if is_barred(unchecked, self._loader) or not (event := self._enforce(unchecked, when)):
                continue
            visit = visit_id(self._run, event.track)
            payload = event.payload(when, self._device, bundle_id)
            payload |= {"visit": visit, "withheld": event.withheld.value if event.withheld else None}
            if event.type is EventType.RECOGNIZED and event.person:
                payload["allowed"] = event.track not in self._refused
                payload["since_last_s"] = self._note_person(event.person, time_s, when)
            if event.type is EventType.AUTHENTICATED and event.person:
                payload["allowed_for_s"] = self._loader.allowed_for_s(event.person, when)
                payload["name_reused"] = self._loader.is_name_reused(event.person)
            for outlet in self._outlets:
                outlet(event, payload, frame)
            if self._recorder:
                self._recorder.note_event(event, visit, bundle_id, time_s)

    def keep_only(self, people: Iterable[Person]) -> None:
        kept = set(people)
        self._seen = {person: times for person, times in self._seen.items() if person in kept}

    def withholds(self, person: Person, when: datetime | None = None) -> Withheld | None:
        """Why this person may not be authenticated now, or could not be at `when`, whatever the camera shows."""
        return self._loader.objection(person, when)

    def tick(self, scene: Scene, tracks: Sequence[TrackState], frame: Frame | None, time_s: float) -> None:
        """Is called at every step of the daemon, with or without a frame."""
        for watcher in self._watchers:
            watcher(tracks, frame)
        is_clock_wrong = not self._loader.now()
        if self._recorder:
            self._recorder.note_step(scene, tracks, time_s, is_clock_wrong)

    @property
    def last_person(self) -> str | None:
        return next(reversed(self._seen)).name if self._seen else None

    @property
    def last_seen(self) -> dict[str, str]:
        return {person.id: stamp for person, (_, stamp) in self._seen.items()}

    def _enforce(self, event: Event, when: datetime) -> Event | None:
        """Applies the person's dates and hours. None in place of an `authenticated` that they forbid."""
        if event.type is EventType.LEFT:
            refused = self._refused.pop(event.track, None)
            return replace(event, withheld=refused) if refused else event
        if not event.person:
            return event
        # Both when the picture was taken, and now that a lock would open.
        if not (why := self.withholds(event.person, when)):
            self._refused.pop(event.track, None)
            return event
        self._refused[event.track] = why
        return None if event.type is EventType.AUTHENTICATED else replace(event, withheld=why)

    def _note_person(self, person: Person, time_s: float, when: datetime) -> float | None:
        """Returns the seconds since they were last recognised."""
        earlier = self._seen.pop(person, None)
        self._seen[person] = (time_s, when.isoformat(timespec="seconds"))
        return round(time_s - earlier[0], 1) if earlier else None
