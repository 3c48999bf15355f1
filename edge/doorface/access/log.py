"""The log of decisions, and the rule that merges two of them: take every entry."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from msgspec.structs import replace

from doorface.access.entries import E, Entry, Named, PersonEntry, Removed, anonymous, derived_id
from doorface.bundle.manifest import names
from doorface.errors import DoorfaceError
from doorface.files.names import name_key, normal_name
from doorface.vision.model.events import Person


class Log:
    """A set of entries, in the order in which this copy learnt of them. It never changes: `merged` gives a new one."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        by_id: dict[str, Entry] = {}
        for entry in entries:
            by_id.setdefault(entry.id, entry)
        self._removed = {anonymous(each.subject) for each in by_id.values() if isinstance(each, Removed)}
        self.entries = tuple(map(self._less_names, by_id.values()) if self._removed else by_id.values())
        self._positions = {key: index for index, key in enumerate(by_id)}
        self.ids = self._positions.keys()
        self._facts: defaultdict[tuple[str, str], list[Entry]] = defaultdict(list)
        for entry in self.entries:
            self._facts[entry.topic, entry.subject].append(entry)

    def merged(self, entries: Iterable[Entry]) -> "Log":
        new = [entry for entry in entries if entry.id not in self.ids]
        return Log([*self.entries, *new]) if new else self

    @cached_property
    def digest(self) -> str:
        return digest_of(self.ids)

    def position(self, entry: Entry) -> int:
        return self._positions[entry.id]

    def about(self, kind: type[E], subject: str = "") -> list[E]:
        """Every entry of this kind about the subject, overridden or not."""
        return [each for each in self._facts.get((kind.topic, subject), ()) if isinstance(each, kind)]

    def of_kind(self, kind: type[E]) -> list[E]:
        return [each for each in self.entries if isinstance(each, kind)]

    def standing(self, kind: type[E], subject: str = "", door: str | None = None) -> list[E]:
        """The entries that hold at a door, or with None for the site as a whole, the latest last.

        There are several if their authors had not seen each other's.
        """
        here = [each for each in self._facts.get((kind.topic, subject), ()) if not each.doors or door in each.doors]
        overridden = {key for each in here for key in each.seen}
        found = [each for each in here if each.id not in overridden and isinstance(each, kind)]
        return sorted(found, key=lambda each: (each.time, each.id))

    def seen(self, kinds: Sequence[type[Entry]], subject: str, doors: Sequence[str] = ()) -> tuple[str, ...]:
        """What a new entry for these doors, or for all, must list to settle the fact."""
        places: Sequence[str | None] = doors or (None, *self.doors)
        found = (each for kind in kinds for door in places for each in self.standing(kind, subject, door))
        return tuple(sorted({each.id for each in found}))

    @cached_property
    def doors(self) -> list[str]:
        """Those that an entry names."""
        return sorted({door for entry in self.entries for door in entry.doors})

    def is_removed(self, person_id: str) -> bool:
        return bool(self._removed) and anonymous(person_id) in self._removed

    @property
    def removed(self) -> list[str]:
        return sorted(self._removed)

    @cached_property
    def person_ids(self) -> list[str]:
        """Of everyone in the log who has not been removed."""
        return sorted({each.subject for each in self.of_kind(PersonEntry)} - self._removed)

    def person(self, person_id: str, door: str | None = None) -> Person:
        """Under their present name. Until one is known, the id stands for it."""
        named = self.standing(Named, person_id, door) or self.about(Named, person_id)
        return Person(named[-1].name if named and named[-1].name else person_id, person_id)

    def is_name_reused(self, person: Person) -> bool:
        """Whether someone else has had this person's name. The names of the removed are no longer known."""
        return any(each.name == person.name and each.subject != person.id for each in self.of_kind(Named))

    def people(self, door: str | None = None) -> list[Person]:
        return [self.person(key, door) for key in self.person_ids]

    def moved(self, old: str, new: str) -> list[Entry]:
        """Copies of one door's own entries, for the same door under a new name."""
        own = [each for each in self.entries if old in each.doors]
        ids = {each.id: derived_id(each.id, new) for each in own}
        return [
            replace(each, id=ids[each.id], doors=(new,), seen=tuple(ids.get(key, key) for key in each.seen))
            for each in own
        ]

    def _less_names(self, entry: Entry) -> Entry:
        entry = entry.with_ids(lambda key: anonymous(key) if self.is_removed(key) else key)
        return replace(entry, name=None) if isinstance(entry, Named) and entry.subject in self._removed else entry


def digest_of(ids: Iterable[str]) -> str:
    """Equal for logs that have the same entries."""
    return derived_id("".join(sorted(ids)))


def called(word: str, people: Iterable[Person]) -> list[Person]:
    """Whom a typed word may mean: those who have that name now, or else that id.

    Case and spacing count only where they tell two people apart.
    """
    people = list(people)
    return [each for each in people if each.name == normal_name(word)] or [
        each for each in people if word == each.id or name_key(each.name) == name_key(word)
    ]


def find(word: str, *groups: Sequence[Person]) -> Person:
    """Finds the person whom a word means, in the first group with a match. Raises if it means nobody, or several."""
    for group in groups:
        if len(found := called(word, group)) > 1:
            choices = " or ".join(f"{names([each])} ({each.id})" for each in found)
            raise DoorfaceError(f"{word!r} could mean {choices}; give the id")
        if found:
            return found[0]
    known = sorted({each for group in groups for each in group}, key=lambda each: each.name)
    raise NobodyCalled(f"there is nobody called {word[:80]!r}; the people are: {names(known)}")


class NobodyCalled(DoorfaceError):
    pass
