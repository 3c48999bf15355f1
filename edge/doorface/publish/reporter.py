"""Dates each event, and hands it to the hub, standard output and the sightings."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta, timezone

from doorface.arrays import Image
from doorface.events import Event, EventType, Person
from doorface.store.households import Households
from doorface.store.sightings import Sightings

PRUNE_INTERVAL_S = 300.0
STANDARD_OUTPUT = 1

Outlet = Callable[[Event, str, Image | None], None]
"""Takes an event, its JSON, and the frame that caused it."""

log = logging.getLogger(__name__)


def is_barred(event: Event, households: Households) -> bool:
    """A suspension can arrive while a frame is being worked on."""
    return event.person is not None and event.type is not EventType.LEFT and not households.admits(event.person)


class Journal:
    """Standard output keeps the record, whether or not a broker is listening."""

    def __init__(self) -> None:
        self._is_failing = False

    def __call__(self, _event: Event, line: str, _image: Image | None) -> None:
        try:
            # Unbuffered, or lines would pile up in memory while the disk is full.
            os.write(STANDARD_OUTPUT, f"{line}\n".encode())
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
        self, device: str, households: Households, outlets: Iterable[Outlet], sightings: Sightings | None = None
    ) -> None:
        self._device, self._households, self._outlets, self._sightings = device, households, list(outlets), sightings
        self._seen: dict[Person, tuple[float, str]] = {}  # monotonic and wall time, the latest last
        self._pruned_s = -math.inf

    def report(self, events: Iterable[Event], bundle_id: str, time_s: float, image: Image | None = None) -> None:
        """Events are dated by their frame, so that a delay in this process counts towards their age."""
        for event in events:
            if is_barred(event, self._households):
                continue
            when = datetime.now(timezone.utc) - timedelta(seconds=max(0.0, time.monotonic() - time_s))
            extra = self._note_person(event, time_s, when)
            line = event.to_json(when, self._device, bundle_id, **extra)
            for outlet in self._outlets:
                outlet(event, line, image)
            if self._sightings:
                self._sightings.save(event, when)

    def keep_only(self, people: Iterable[Person]) -> None:
        kept = set(people)
        self._seen = {person: times for person, times in self._seen.items() if person in kept}

    def tidy(self, time_s: float) -> None:
        if self._sightings and time_s - self._pruned_s >= PRUNE_INTERVAL_S:
            self._pruned_s = time_s
            self._sightings.prune(datetime.now(timezone.utc))

    def status(self) -> dict[str, object]:
        return {
            "last_person": next(reversed(self._seen)).name if self._seen else None,
            "last_seen": {person.id: stamp for person, (_, stamp) in self._seen.items()},
        }

    def _note_person(self, event: Event, time_s: float, when: datetime) -> dict[str, float | None]:
        if event.type is not EventType.RECOGNIZED or not event.person:
            return {}
        earlier = self._seen.pop(event.person, None)
        self._seen[event.person] = (time_s, when.isoformat(timespec="seconds"))
        return {"since_last_s": round(time_s - earlier[0], 1) if earlier else None}
