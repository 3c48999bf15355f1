"""Counts a door's failed liveness checks across tracks, so that trying again and again gains nothing."""

from doorface.vision.model.events import Person

REMEMBERED_S = 600.0
REPEATED = 3
# A track that ends after this long without proof has failed. One that seems an attack fails again and again.
FAILED_AFTER_S, FAILED_AGAIN_AFTER_S = 2.0, 10.0


class Failures:
    """They are counted by name, so that a household that files past without turning is not taken for an attack."""

    def __init__(self) -> None:
        self._times: dict[Person, list[float]] = {}

    def add(self, person: Person, time_s: float) -> None:
        self._times[person] = [*self._times.get(person, ()), time_s][-REPEATED:]

    def clear(self, person: Person) -> None:
        self._times.pop(person, None)

    def are_repeated(self, time_s: float) -> bool:
        return any(len(times) >= REPEATED and times[0] > time_s - REMEMBERED_S for times in self._times.values())


class Attempt:
    """Turns the time for which one named track has gone unproven into failures."""

    def __init__(self, failures: Failures) -> None:
        self._failures = failures
        self._person: Person | None = None
        self._unproven_s = self._noted_s = 0.0

    def note(self, person: Person, time_s: float, is_suspect: bool, is_possible: bool) -> None:
        """Takes each frame. Time counts only while it `is_possible` to be authenticated."""
        if self._person and is_possible:
            self._unproven_s += time_s - self._noted_s
        self._person, self._noted_s = person, time_s
        if is_suspect and self._unproven_s >= FAILED_AGAIN_AFTER_S:
            self._failures.add(person, time_s)
            self._unproven_s = 0

    def succeed(self, person: Person) -> None:
        self._failures.clear(person)
        self._person = None

    def end(self) -> None:
        if self._person and self._unproven_s >= FAILED_AFTER_S:
            self._failures.add(self._person, self._noted_s)
