"""Counts a door's failed liveness checks across tracks, so that trying again and again gains nothing."""

from doorface.vision.model.events import Person

MEMORY_S = 600.0
REPEATED = 3


class Failures:
    """They are counted by name: a household that files past without turning is no attack."""

    def __init__(self) -> None:
        self._times: dict[Person, list[float]] = {}

    def add(self, person: Person, time_s: float) -> None:
        self._times[person] = [*self._times.get(person, ()), time_s][-REPEATED:]

    def clear(self, person: Person) -> None:
        self._times.pop(person, None)

    def are_repeated(self, time_s: float) -> bool:
        return any(len(times) >= REPEATED and times[0] > time_s - MEMORY_S for times in self._times.values())
