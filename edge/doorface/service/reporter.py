"""Dates each event, and hands it to the hub, standard output and the sightings."""

import json
import logging
import math
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta, timezone

from doorface.store.loader import BundleLoader
from doorface.store.sightings import Sightings
from doorface.vision.model.events import Event, EventType, Person, Withheld
from doorface.vision.model.frame import Frame
from doorface.vision.model.scene import Scene
from doorface.vision.pipeline import TrackState

PRUNE_INTERVAL_S = 300.0
STANDARD_OUTPUT = 1

Outlet = Callable[[Event, Mapping[str, object], Frame | None], None]
"""Takes an event, its payload, and the frame that caused it."""

log = logging.getLogger(__name__)


def is_barred(event: Event, loader: BundleLoader) -> bool:
    """A suspension can arrive while a frame is being worked on."""
    return event.person is not None and event.type is not EventType.LEFT and not loader.admits(event.person)


class Journal:
    """Standard output keeps the record, whether or not a broker is listening."""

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
        self, device: str, loader: BundleLoader, outlets: Iterable[Outlet], sightings: Sightings | None = None
    ) -> None:
        self._device, self._loader, self._outlets, self._sightings = device, loader, list(outlets), sightings
        self._seen: dict[Person, tuple[float, str]] = {}  # monotonic and wall time, the latest last
        self._pruned_s = -math.inf

    def report(self, events: Iterable[Event], bundle_id: str, time_s: float, frame: Frame | None = None) -> None:
        """Events are dated by their frame, so that a delay in this process counts towards their age."""
        for event in events:
            if is_barred(event, self._loader):
                continue
            when = datetime.now(timezone.utc) - timedelta(seconds=max(0.0, time.monotonic() - time_s))
            extra = self._note_person(event, time_s, when)
            payload = event.payload(when, self._device, bundle_id) | extra
            for outlet in self._outlets:
                outlet(event, payload, frame)
            if self._sightings:
                self._sightings.save(event, when)

    def keep_only(self, people: Iterable[Person]) -> None:
        kept = set(people)
        self._seen = {person: times for person, times in self._seen.items() if person in kept}

    def withholds(self, person: Person) -> Withheld | None:
        """Why this person may not be authenticated now, whatever the camera shows."""
        return None

    def tick(self, scene: Scene, tracks: Sequence[TrackState], frame: Frame | None, time_s: float) -> None:
        """Is called at every step of the daemon, with or without a frame."""
        if self._sightings and time_s - self._pruned_s >= PRUNE_INTERVAL_S:
            self._pruned_s = time_s
            self._sightings.prune(datetime.now(timezone.utc))

    @property
    def last_person(self) -> str | None:
        return next(reversed(self._seen)).name if self._seen else None

    @property
    def last_seen(self) -> dict[str, str]:
        return {person.id: stamp for person, (_, stamp) in self._seen.items()}

    def _note_person(self, event: Event, time_s: float, when: datetime) -> dict[str, float | None]:
        if event.type is not EventType.RECOGNIZED or not event.person:
            return {}
        earlier = self._seen.pop(event.person, None)
        self._seen[event.person] = (time_s, when.isoformat(timespec="seconds"))
        return {"since_last_s": round(time_s - earlier[0], 1) if earlier else None}
