"""A door's bundles and revocations, and how they change. No I/O, so that the workstation can plan with it too."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import msgspec

from doorface.bundle.manifest import Listed, Manifest, PersonId, is_called, names
from doorface.bundle.rules import Rules
from doorface.errors import DoorfaceError
from doorface.files.validation import validated
from doorface.names import name_key, normal_name, printable
from doorface.vision.model.events import Person

STATE_VERSION = 2
# Whoever can write to the broker must not be able to use up the room that a revocation needs.
MAX_SUSPENSIONS = 2000

LookAlikes = Mapping[PersonId, Mapping[PersonId, Annotated[float, msgspec.Meta(ge=-2, le=2)]]]
"""By the id of an absent person: the score that each of their look-alikes must reach while they are absent."""


@dataclass(frozen=True)
class Revocation:
    """A revoked person."""

    name: str
    hashes: tuple[str, ...] = ()
    """Of their erased files, which a renamed copy of their folder would give again."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", normal_name(self.name))


class _Version(msgspec.Struct):
    version: int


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
    look_alikes: LookAlikes = field(default_factory=dict)

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "State":
        """Version 1 is version 2 without rules and look-alikes."""
        if (version := validated(fields, _Version, "the door's state").version) > STATE_VERSION:
            raise DoorfaceError(f"the door's store has version {version}, which needs a newer doorface")
        return validated(fields, cls, "the door's state")

    def to_json(self) -> dict[str, Any]:
        """Has version 2 only if it holds something that an older release would ignore at a risk."""
        version = 2 if self.look_alikes or any(manifest.rules for manifest in self.bundles) else 1
        return {**msgspec.to_builtins(self), "version": version}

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
    def held(self) -> list[Listed]:
        """The people of both bundles, the current one's first."""
        return [listed for manifest in self.bundles for listed in manifest.people]

    @property
    def revoked_people(self) -> list[Person]:
        return [Person(revocation.name, key) for key, revocation in self.revoked.items()]

    @property
    def people(self) -> list[Person]:
        """Everyone whom the door has heard of."""
        known = {key: Person(key, key) for key in self.suspended}
        known |= {person.id: person for person in self.revoked_people}
        known |= {listed.id: listed.person for manifest in reversed(self.bundles) for listed in manifest.people}
        return list(known.values())

    def find(self, word: str) -> Person:
        if found := [person for person in self.people if is_called(person, word)]:
            return min(found, key=lambda person: person.name != word)
        raise DoorfaceError(f"this door knows nobody called {word!r}; its residents are: {names(self.residents)}")

    def bars(self, listed: Listed) -> Revocation | None:
        """The revocation that keeps this person out: theirs, or that of the same pictures under another name."""
        same_pictures = (each for each in self.revoked.values() if listed.sha256 in each.hashes)
        return self.revoked.get(listed.id) or next(same_pictures, None)

    def person_for_clip(self, folder_name: str) -> Person | None:
        """Whom a name that was typed for `doorface record` means, whatever its case, spacing or Unicode form."""
        key = name_key(folder_name)
        alike = [person for person in self.people if key in (name_key(person.name), person.id)]
        # In doubt, a clip counts as the revoked person's.
        return min(
            alike, key=lambda each: (each.name != normal_name(folder_name), each.id not in self.revoked), default=None
        )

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

    def revoking(self, person: Person, hashes: Iterable[str] = ()) -> "State":
        """`hashes` are of the person's files that the caller knows and this door may never have held."""
        held = [listed for listed in self.held if listed.id == person.id]
        earlier = self.revoked.get(person.id, Revocation(held[0].name if held else person.name))
        all_hashes = {*earlier.hashes, *hashes, *(listed.sha256 for listed in held)}
        state = replace(self, revoked={**self.revoked, person.id: Revocation(earlier.name, tuple(sorted(all_hashes)))})
        current, previous = (state._less_revoked(each) if each else None for each in (self.current, self.previous))
        return replace(state, current=current, previous=previous, suspended=self._suspended_but(person))

    def reinstating(self, person: Person) -> "State":
        revoked = {key: revocation for key, revocation in self.revoked.items() if key != person.id}
        return replace(self, revoked=revoked, suspended=self._suspended_but(person))

    def raising(self, look_alikes: LookAlikes) -> "State":
        """With these thresholds too. None is ever lowered, since the face that it came from may be gone."""
        merged = {absent: dict(scores) for absent, scores in self.look_alikes.items()}
        for absent, scores in look_alikes.items():
            for key, score in scores.items():
                earlier = merged.setdefault(absent, {})
                earlier[key] = max(score, earlier.get(key, score))
        return replace(self, look_alikes=merged)

    def installing(self, chosen: Manifest, previous: Manifest | None) -> "State":
        """Forgets the thresholds of people who are back: if they leave again, their files give new ones."""
        back = {listed.id for listed in chosen.people}
        look_alikes = {absent: scores for absent, scores in self.look_alikes.items() if absent not in back}
        return replace(self, current=chosen, previous=previous, installs=self.installs + 1, look_alikes=look_alikes)

    def suspending(self, person_id: str, order: str) -> "State":
        is_held = any(listed.id == person_id for listed in self.held)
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
    held = {listed.id: listed for listed in before.residents}
    staying = [(held[listed.id], listed) for listed in chosen.people if listed.id in held]
    groups = {
        "adds": [_with_rules(new) if new.rules else new.name for new in chosen.people if new.id not in held],
        "updates": [new.name for old, new in staying if old.sha256 != new.sha256],
        "renames": [f"{old.name} to {new.name}" for old, new in staying if old.name != new.name],
        "changes the hours of": [_with_rules(new) for new in changed_rules(before, chosen)],
        "leaves out the revoked": [
            listed.name if revocation.name == listed.name else f"{revocation.name} (now called {listed.name})"
            for listed in offered.people
            if (revocation := before.bars(listed))
        ],
        "keeps suspended": [listed.name for listed in chosen.people if listed.id in before.suspended],
    }
    summary = "; ".join(f"{verb} {', '.join(group)}" for verb, group in groups.items() if group)
    return printable(summary or "same people")


def changed_rules(before: State, chosen: Manifest) -> list[Listed]:
    """The residents whose dates or hours differ in `chosen`."""
    held = {listed.id: listed.rules or None for listed in before.residents}
    return [listed for listed in chosen.people if listed.id in held and held[listed.id] != (listed.rules or None)]


def _with_rules(listed: Listed) -> str:
    return f"{listed.name} ({(listed.rules or Rules()).describe()})"
