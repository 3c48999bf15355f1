"""Each door's list of people in the hosts file, as ids."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from doorface.access.log import Log, find
from doorface.errors import DoorfaceError
from doorface.vision.model.events import Person
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.recorded import ListRecord


@dataclass(frozen=True)
class DoorList:
    people: frozenset[str] | None
    """None is everyone."""
    words: dict[str, str]
    """The id that each word means."""
    strays: list[str]
    """The words that mean nobody, or several."""


def read_list(door: Door, log: Log, present: Sequence[Person], record: ListRecord | None = None) -> DoorList:
    """Resolves a door's list to ids. A word keeps meaning whom it first meant, even if the name changes hands."""
    words = {word: key for word, key in (record.words if record else {}).items() if word in (door.people or ())}
    for word in set(door.people or ()) - words.keys():
        with suppress(DoorfaceError):
            words[word] = find(word, present, log.people()).id
    people = None if door.people is None else living(log, frozenset(words.values()))
    return DoorList(people, words, [word for word in door.people or () if word not in words])


def living(log: Log, people: frozenset[str] | None) -> frozenset[str] | None:
    return people and frozenset(key for key in people if not log.is_removed(key))
