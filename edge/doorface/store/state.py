"""A door's bundles and marks, and the rules for changing them. No I/O: the workstation plans by the same rules."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from doorface.bundle.manifest import Listed, Manifest, is_called, names
from doorface.errors import DoorfaceError
from doorface.names import printable
from doorface.vision.model.events import Person

STATE_VERSION = 1
# Whoever can write to the broker must not be able to use up the room that a revocation needs.
MAX_SUSPENSIONS = 2000


@dataclass(frozen=True)
class Revocation:
    """All that stays of a revoked person."""

    name: str
    hashes: tuple[str, ...] = ()
    """Of their erased files, which a renamed copy of their folder would give again."""


@dataclass(frozen=True)
class State:
    current: Manifest | None = None
    """It lists only the people whom this door holds, as does `previous`."""
    previous: Manifest | None = None
    revoked: Mapping[str, Revocation] = field(default_factory=dict)
    """By person id."""
    suspended: tuple[str, ...] = ()
    orders: Mapping[str, str] = field(default_factory=dict)
    """The last suspension obeyed for each person. The broker repeats it, even after a reinstatement."""
    installs: int = 0
    """Counts repairs too, which change nothing else that a daemon could notice."""

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "State":
        if fields["version"] > STATE_VERSION:
            raise DoorfaceError(f"the door's store has version {fields['version']}, which needs a newer doorface")
        current, previous = (
            Manifest(**each | {"people": tuple(Listed(**listed) for listed in each["people"])}) if each else None
            for each in (fields["current"], fields["previous"])
        )
        revoked = {key: Revocation(mark["name"], tuple(mark["hashes"])) for key, mark in fields["revoked"].items()}
        return cls(current, previous, revoked, tuple(fields["suspended"]), fields["orders"], fields["installs"])

    def to_json(self) -> dict[str, Any]:
        current, previous = (
            vars(each) | {"people": [vars(listed) for listed in each.people]} if each else None
            for each in (self.current, self.previous)
        )
        revoked = {key: vars(mark) for key, mark in self.revoked.items()}
        return vars(self) | {"version": STATE_VERSION, "current": current, "previous": previous, "revoked": revoked}

    @property
    def bundles(self) -> list[Manifest]:
        return [manifest for manifest in (self.current, self.previous) if manifest]

    @property
    def residents(self) -> tuple[Listed, ...]:
        return self.current.people if self.current else ()

    @property
    def hashes(self) -> set[str]:
        return {digest for manifest in self.bundles for digest in manifest.files.values()}

    @property
    def people(self) -> list[Person]:
        """Everyone whom the door has heard of."""
        known = {key: Person(key, key) for key in self.suspended}
        known |= {key: Person(mark.name, key) for key, mark in self.revoked.items()}
        known |= {listed.id: listed.person for manifest in reversed(self.bundles) for listed in manifest.people}
        return list(known.values())

    def find(self, word: str) -> Person:
        if found := [person for person in self.people if is_called(person, word)]:
            return min(found, key=lambda person: person.name != word)
        raise DoorfaceError(f"this door knows nobody called {word!r}; its residents are: {names(self.residents)}")

    def bars(self, listed: Listed) -> Revocation | None:
        same_pictures = (mark for mark in self.revoked.values() if listed.sha256 in mark.hashes)
        return self.revoked.get(listed.id) or next(same_pictures, None)

    def admit(self, offered: Manifest, people: Collection[str] | None = None, force: bool = False) -> Manifest:
        """The part of a bundle that this door would hold: `people`, or everyone, less the revoked."""
        if self.current and not force:
            if offered.site != self.current.site:
                raise DoorfaceError(
                    f"the bundle is for the site {offered.site!r}, and this door belongs to {self.current.site!r};"
                    " --force installs it all the same"
                )
            if offered.time < self.current.time:
                raise DoorfaceError(
                    f"the bundle ({offered.created}) is older than this door's ({self.current.created});"
                    " --force installs it all the same"
                )
        chosen = self._less_revoked(offered if people is None else offered.only(people))
        kept = {listed.id for listed in chosen.people}
        if missing := [listed for listed in self.residents if listed.id not in kept]:
            lacking = "the bundle" if people is None else "the bundle or this door's list of people"
            raise DoorfaceError(
                f"{lacking} lacks {names(missing)}, whom this door still holds; put them back, or revoke them first"
            )
        return chosen

    def revoking(self, person: Person) -> "State":
        held = [listed for manifest in self.bundles for listed in manifest.people if listed.id == person.id]
        earlier = self.revoked.get(person.id, Revocation(held[0].name if held else person.name))
        mark = Revocation(earlier.name, tuple(sorted({*earlier.hashes, *(listed.sha256 for listed in held)})))
        marked = replace(self, revoked={**self.revoked, person.id: mark})
        current, previous = (marked._less_revoked(each) if each else None for each in (self.current, self.previous))
        return replace(marked, current=current, previous=previous, suspended=self._suspended_but(person))

    def reinstating(self, person: Person) -> "State":
        revoked = {key: mark for key, mark in self.revoked.items() if key != person.id}
        return replace(self, revoked=revoked, suspended=self._suspended_but(person))

    def suspending(self, person_id: str, order: str) -> "State":
        is_held = any(listed.id == person_id for manifest in self.bundles for listed in manifest.people)
        has_room = is_held or person_id in self.orders or len(self.orders) < MAX_SUSPENSIONS
        if self.orders.get(person_id) == order or not has_room:
            return self
        added = () if person_id in self.revoked or person_id in self.suspended else (person_id,)
        return replace(self, suspended=self.suspended + added, orders={**self.orders, person_id: order})

    def _less_revoked(self, manifest: Manifest) -> Manifest:
        return manifest.only({listed.id for listed in manifest.people if not self.bars(listed)})

    def _suspended_but(self, person: Person) -> tuple[str, ...]:
        return tuple(key for key in self.suspended if key != person.id)


def changes(before: State, offered: Manifest, chosen: Manifest) -> str:
    """What installing `chosen`, the door's part of `offered`, does to the people there."""
    held = {listed.id: listed.sha256 for listed in before.residents}
    groups = {
        "adds": [listed for listed in chosen.people if listed.id not in held],
        "updates": [listed for listed in chosen.people if held.get(listed.id, listed.sha256) != listed.sha256],
        "leaves out the revoked": [
            listed if mark.name == listed.name else replace(listed, name=f"{mark.name} (now called {listed.name})")
            for listed in offered.people
            if (mark := before.bars(listed))
        ],
        "keeps suspended": [listed for listed in chosen.people if listed.id in before.suspended],
    }
    return printable("; ".join(f"{verb} {names(group)}" for verb, group in groups.items() if group) or "same people")
