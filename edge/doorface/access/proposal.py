"""Turns what doors should hold into entries. `apply`, `push`, `install` and `rollback` all come through here."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from msgspec.structs import replace

from doorface.access.entries import (
    Assigned,
    E,
    Enrolled,
    Entry,
    Marked,
    Named,
    Resembles,
    Revoked,
    Scheduled,
    Sent,
    Zoned,
    derived_id,
)
from doorface.access.log import Log
from doorface.access.orders import revocation
from doorface.access.state import assigned_to, offered, rules_at, state_at
from doorface.bundle.manifest import Listed, Manifest
from doorface.bundle.rules import Rules
from doorface.files.names import STRANGERS, printable

# A new build moves a margin by less than this, which is not worth an entry.
MARGIN_TOLERANCE = 0.01

Margins = Mapping[str, Mapping[str, float]]


class Comparer(Protocol):
    """Compares files of faces, which it is given by hash. None means that they cannot be compared."""

    def has(self, file: str) -> bool:
        """Whether the file is at hand."""

    def shows_only(self, new: str, old: str) -> bool | None:
        """Whether every pose in `new` shows the person of `old`."""

    def forgotten(self, new: str, old: str) -> int | None:
        """How many of the strangers in `old` are not in `new`."""

    def margins(self, people: Sequence[Listed]) -> Margins:
        """`Resembles.margins`, for each of them whose file can be read."""


@dataclass(frozen=True)
class Offer:
    """What a build proposes for the doors. People whom the manifest does not list stay as they are."""

    manifest: Manifest
    lists: Mapping[str, frozenset[str] | None] = field(default_factory=dict)
    """New lists of people, by door."""
    withdrawn: Collection[str] = ()
    """The ids of those whose faces are to go."""
    remade: Mapping[str, str] = field(default_factory=dict)
    """By id, the earlier file that was made from the same pictures, and so shows the same face."""
    seen_rules: Mapping[str, Rules] | None = None
    """The rules that the offer's author had seen, by id. Widening others needs consent. None means all."""
    is_rollback: bool = False
    doubts: Mapping[str, str] = field(default_factory=dict)
    """By id, why a person's new file needs consent although it passes for the same face."""


@dataclass
class Proposal:
    entries: list[Entry] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """The changes that need consent, since they may let in a face or a time that is now turned away."""


def propose(
    log: Log, offer: Offer, doors: Sequence[str], comparer: Comparer, has_consent: bool, is_site_wide: bool = False
) -> Proposal:
    """Without consent, the entries leave out whatever is in doubt, and still carry everything else."""
    return _Proposer(log, offer, doors, comparer, has_consent, is_site_wide).propose()


class _Proposer:
    def __init__(
        self, log: Log, offer: Offer, doors: Sequence[str], comparer: Comparer, has_consent: bool, is_site_wide: bool
    ) -> None:
        self._before, self._offer, self._comparer = log, offer, comparer
        self._has_consent, self._is_site_wide = has_consent, is_site_wide
        self._places: list[str | None] = [*doors, *([None] if is_site_wide else [])]
        self._proposal, manifest = Proposal(), offer.manifest
        models = {name: digest for name, digest in manifest.models.items() if name != STRANGERS}
        self._sent = Sent(
            bundle=manifest.id, site=manifest.site, created=manifest.created, profile=manifest.profile, models=models
        )
        for door, people in offer.lists.items():
            if door in doors and (not log.standing(Assigned, "", door) or assigned_to(log, door) != people):
                ids = None if people is None else tuple(sorted(people))
                self._add(Assigned(doors=(door,), seen=log.seen([Assigned], "", [door]), people=ids))
        self._log = log.merged(self._proposal.entries)

    def propose(self) -> Proposal:
        manifest, entries = self._offer.manifest, self._proposal.entries
        people = [each for each in manifest.people if not self._log.is_removed(each.id)]
        for listed in people:
            self._settle(Named(subject=listed.id, name=listed.name), lambda each: each.name)
            self._schedule(listed)
        enrolled = [listed for listed in people if self._enrol(listed)]
        for key in self._offer.withdrawn:
            self._settle(Enrolled(subject=key), lambda each: each.file)
        self._mark(manifest.models.get(STRANGERS))
        if manifest.time_zone:
            self._settle(Zoned(time_zone=manifest.time_zone), lambda each: each.time_zone)
        self._keep_revoked_out(people)
        if any(isinstance(each, Enrolled) for each in entries):
            self._note_look_alikes(enrolled)
        running = {sent.models_id for door in self._places if (sent := state_at(self._before, door).sent)}
        if len(enrolled) < len(people) and running - {self._sent.models_id}:
            # The faces that stay as they are do not suit the new models, so those must wait too.
            entries[:] = [each for each in entries if not self._needs_the_models(each)]
        elif entries or self._has_consent or not self._proposal.doubts:
            self._settle(self._sent, lambda each: (each.bundle, each.models_id))
        return self._proposal

    def _needs_the_models(self, entry: Entry) -> bool:
        is_first_list = isinstance(entry, Assigned) and not self._before.standing(Assigned, "", entry.doors[0])
        return is_first_list or isinstance(entry, Enrolled | Marked | Resembles)

    def _settle(self, entry: E, value: Callable[[E], object], kept: Collection[str] = ()) -> None:
        """Adds the entry for each door at which the log differs. It overrides the entries there, except `kept`."""
        kind, subject = type(entry), entry.subject
        standing = {door: self._standing(kind, subject, door) for door in self._places}
        differing = [
            door
            for door, found in standing.items()
            if {value(each) for each in found if each.id not in kept} != {value(entry)} and (found or value(entry))
        ]
        if differing:
            places = self._places if self._is_site_wide else differing
            seen = {each.id for door in places for each in self._log.standing(kind, subject, door)}.difference(kept)
            doors = () if self._is_site_wide else tuple(filter(None, differing))
            self._add(replace(entry, doors=doors, seen=tuple(sorted(seen))))

    def _standing(self, kind: type[E], subject: str, door: str | None) -> list[E]:
        find = Log.standing if kind in (Named, Scheduled) else offered
        return find(self._log, kind, subject, door)

    def _add(self, entry: Entry) -> None:
        tagged = replace(entry, bundle=self._offer.manifest.id, is_rollback=self._offer.is_rollback)
        self._proposal.entries.append(tagged)

    def _doubt(self, text: str) -> bool:
        """Notes a doubt, and returns whether the change may go ahead."""
        if (text := printable(text)) not in self._proposal.doubts:
            self._proposal.doubts.append(text)
        return self._has_consent

    def _schedule(self, listed: Listed) -> None:
        """Logs a person's rules. Without consent to widen the old ones, both the old and the new must hold."""
        new, kept = listed.rules or Rules(), set[str]()
        for door in self._places:
            old, standing = rules_at(self._log, listed.id, door), self._log.standing(Scheduled, listed.id, door)
            if old is not None and not new.is_within(old) and not self._may_widen(listed, old, standing):
                kept |= {each.id for each in standing if not new.is_within(each.rules)}
        now = [rules_at(self._log, listed.id, door) for door in self._places]
        if not kept or not all(each is not None and each.is_within(new) for each in now):
            self._settle(Scheduled(subject=listed.id, rules=new), lambda each: each.rules.describe(), kept)

    def _may_widen(self, listed: Listed, old: Rules, standing: Sequence[Scheduled]) -> bool:
        new, seen_rules = listed.rules or Rules(), self._offer.seen_rules
        seen = old if seen_rules is None else seen_rules.get(listed.id)
        # Nobody has edited these rules, so the narrower ones at this door are the later decision.
        if new == seen and not any(each.is_rollback for each in standing):
            return False
        if lost := new.lost_since(old):
            return self._doubt(f"LIFTS {lost} of {listed.name}")
        return old == seen or self._doubt(f"WIDENS the dates or hours of {listed.name} (now {old.describe()})")

    def _enrol(self, listed: Listed) -> bool:
        """Returns whether the doors are to hold this file."""
        standing = {each.id: each for door in self._places for each in self._standing(Enrolled, listed.id, door)}
        same = [each.origin for each in self._log.about(Enrolled, listed.id) if each.file == listed.sha256]
        doubt = self._offer.doubts.get(listed.id)
        is_agreed = not doubt or bool(same) or self._doubt(doubt)
        for old in standing.values():
            if not old.file or old.file == listed.sha256 or old.origin in same[-1:]:
                continue
            is_remade = self._offer.remade.get(listed.id) == old.file
            is_same = is_remade or self._comparer.shows_only(listed.sha256, old.file)
            if is_same is None and self._is_erased(old):
                continue
            if is_same is None:
                is_agreed &= self._doubt(f"cannot compare the new face of {listed.name} with the one before")
            elif not is_same:
                is_agreed &= self._doubt(f"lets ANOTHER FACE in as {listed.name}")
            elif is_remade or self._comparer.shows_only(old.file, listed.sha256):
                same.insert(0, old.origin)
        if is_agreed:
            origin = same[-1] if same else derived_id(listed.sha256)
            entry = Enrolled(subject=listed.id, file=listed.sha256, models=self._sent.models_id, origin=origin)
            self._settle(entry, lambda each: (each.file, each.models))
        return is_agreed

    def _is_erased(self, face: Enrolled) -> bool:
        """Whether a revocation has erased this file, so that its person comes to the doors as a new one does.

        A site cannot tell, since it also decides for doors that are away and may hold the file.
        """
        is_revoked = self._offer.seen_rules is None and self._before.about(Revoked, face.subject)
        return bool(is_revoked) and not self._comparer.has(face.file or "")

    def _mark(self, file: str | None) -> None:
        is_agreed = True
        for old in {each for door in self._places for each in state_at(self._before, door).strangers} - {file}:
            if not file:
                is_agreed &= self._doubt("FORGETS every marked stranger")
            elif (count := self._comparer.forgotten(file, old)) is None:
                is_agreed &= self._doubt("cannot tell whether it keeps every marked stranger")
            elif count:
                is_agreed &= self._doubt(f"FORGETS {count} marked strangers' faces")
        if is_agreed:
            self._settle(Marked(file=file), lambda each: each.file)

    def _keep_revoked_out(self, people: Sequence[Listed]) -> None:
        """A new door does not get someone who is revoked at every door that the site has had."""
        states = {door: state_at(self._before, door) for door in {*self._before.doors, *filter(None, self._places)}}
        new = tuple(door for door in self._places if door and not states[door].sent)
        others = [each for each in states.values() if not each.sent or each.sent.site == self._sent.site]
        for key in (listed.id for listed in people):
            is_out = any(key in each.revoked for each in others) and not any(key in each.members for each in others)
            if is_out and (doors := tuple(door for door in new if not self._was_decided(key, door))):
                self._proposal.entries.append(revocation(self._before, key, doors))

    def _was_decided(self, person_id: str, door: str) -> bool:
        return any(not each.doors or door in each.doors for each in self._log.about(Revoked, person_id))

    def _note_look_alikes(self, people: Sequence[Listed]) -> None:
        """Logs who resembles whom. It is done now, while all faces are at hand, so that a removal needs no face."""
        found = self._comparer.margins(people)
        for key, margins in found.items():
            standing = self._log.standing(Resembles, key)
            old = {who: margin for each in standing for who, margin in each.margins.items()}
            new = {who: margin for who, margin in old.items() if who not in found} | dict(margins)
            if new.keys() != old.keys() or any(abs(new[who] - old[who]) >= MARGIN_TOLERANCE for who in new):
                # For every door, since a likeness is the same everywhere.
                self._add(Resembles(subject=key, seen=tuple(each.id for each in standing), margins=new))
