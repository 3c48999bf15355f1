"""What follows from the log at one door. Where entries disagree, the one that lets fewer in wins."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce, wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import msgspec

from doorface.access.entries import (
    Adjusted,
    Assigned,
    E,
    Enrolled,
    Learned,
    Marked,
    Resembles,
    Revoked,
    Scheduled,
    Sent,
    Suspended,
    Unlearned,
    Zoned,
    anonymous,
    derived_id,
)
from doorface.access.log import Log
from doorface.bundle.rules import Rules
from doorface.vision.model.events import Person

T = TypeVar("T")


@dataclass(frozen=True)
class Member:
    """Someone whose face a door holds."""

    person: Person
    file: str
    models: str
    origin: str
    rules: Rules
    margin: float = 0.0
    """How far their threshold is raised for an absent look-alike."""
    is_suspended: bool = False
    learned: str | None = None
    """The file that the door runs in place of `file`: the same face, with poses learned from visits."""

    @property
    def digest(self) -> str:
        rules = msgspec.json.encode(self.rules)
        return derived_id(self.person.name, self.file, rules, self.margin, self.is_suspended, self.learned)


@dataclass(frozen=True)
class State:
    sent: Sent | None = None
    strangers: tuple[str, ...] = ()
    """The files of marked strangers."""
    members: Mapping[str, Member] = field(default_factory=dict)
    """By id."""
    revoked: tuple[str, ...] = ()
    """The ids of those who are revoked here, or removed."""
    barred: frozenset[str] = frozenset()
    """The files of the revoked, which a copy of their folder under another name would give again."""
    disputed: tuple[str, ...] = ()
    """The ids of those who are kept out because two copies of the site gave them different faces or models."""
    time_zone: str | None = None
    settings: Mapping[str, Adjusted] = field(default_factory=dict)

    @property
    def files(self) -> set[str]:
        models = self.sent.models.values() if self.sent else ()
        faces = (file for member in self.members.values() for file in (member.file, member.learned) if file)
        return {*models, *self.strangers, *faces}

    @property
    def adjustments(self) -> dict[str, object]:
        """The picture's settings that were changed from a workstation."""
        return {key: entry.value for key, entry in self.settings.items()}

    def without(self, files: Container[str]) -> "State":
        """Less the members whose files these are."""
        return replace(self, members={key: each for key, each in self.members.items() if each.file not in files})

    @cached_property
    def digest(self) -> str:
        """Equal for states in which a door behaves alike. A door reports the digest of the state that it runs."""
        members = sorted((key, member.digest) for key, member in self.members.items())
        settings = sorted(self.adjustments.items())
        sent = self.sent and (self.sent.bundle, self.sent.models_id)
        return derived_id(sent, self.strangers, members, self.time_zone, settings)

    @property
    def member_digests(self) -> dict[str, str]:
        """By anonymous id, so that a record of them needs no erasing."""
        return {anonymous(key): member.digest for key, member in self.members.items()}


def _remembered(function: Callable[[Log, str | None], T]) -> Callable[[Log, str | None], T]:
    """Keeps each result for as long as its log is in use."""
    results: WeakKeyDictionary[Log, dict[str | None, T]] = WeakKeyDictionary()

    @wraps(function)
    def remembering(log: Log, door: str | None) -> T:
        if door not in (known := results.setdefault(log, {})):
            known[door] = function(log, door)
        return known[door]

    return remembering


@_remembered
def state_at(log: Log, door: str | None) -> State:
    """With None, the state of a door that has everyone and no entries of its own."""
    sent = next(reversed(offered(log, Sent, "", door)), None)
    assigned, revoked = assigned_to(log, door), {key: log.standing(Revoked, key, door) for key in log.person_ids}
    barred = frozenset(
        file
        for key, entries in revoked.items()
        for entry in entries
        for file in (*entry.files, *(face.file for face in log.standing(Enrolled, key, door)))
        if file
    )
    members, disputed = {}, []
    for key in log.person_ids:
        faces, rules = offered(log, Enrolled, key, door), rules_at(log, key, door)
        if revoked[key] or rules is None or (assigned is not None and key not in assigned):
            continue
        if not faces or any(not each.file or each.file in barred for each in faces):
            continue
        face = next((each for each in reversed(faces) if sent and each.models == sent.models_id), None)
        is_one_face = len({each.origin for each in faces}) == 1 or len({each.file for each in faces}) == 1
        if not (face and face.file and is_one_face):
            disputed.append(key)
            continue
        is_suspended, learned = bool(suspensions(log, key, door)), learned_for(log, key, face.file)
        facts = (face.file, face.models, face.origin, rules, 0.0, is_suspended, learned.file if learned else None)
        members[key] = Member(log.person(key, door), *facts)
    zones = offered(log, Zoned, "", door)
    settings = {each.subject: log.standing(Adjusted, each.subject, door) for each in log.of_kind(Adjusted)}
    return State(
        sent,
        tuple(sorted({each.file for each in offered(log, Marked, "", door) if each.file})),
        with_margins(log, members),
        (*(key for key in revoked if revoked[key]), *log.removed),
        barred,
        tuple(disputed),
        zones[-1].time_zone if zones else None,
        {key: entries[-1] for key, entries in settings.items() if entries and not entries[-1].is_dropped},
    )


@_remembered
def earlier_state(log: Log, door: str | None) -> State | None:
    """The state before the last rollout, with every revocation since. A rollback leaves none."""
    sent = state_at(log, door).sent
    if not sent or sent.is_rollback:
        return None
    earlier = state_at(
        Log(each for each in log.entries if each.bundle != sent.bundle or isinstance(each, Assigned)), door
    )
    return earlier if earlier.sent else None


def kept_files(log: Log, door: str | None) -> set[str]:
    """The files of the present state, and of the one before for those who are still members."""
    state, earlier = state_at(log, door), earlier_state(log, door) or State()
    staying = {key: member for key, member in earlier.members.items() if key in state.members}
    return state.files | replace(earlier, members=staying).files


def offered(log: Log, kind: type[E], subject: str, door: str | None) -> list[E]:
    """`Log.standing`, less the site's entries at a door that has not been given its list of people yet."""
    found = log.standing(kind, subject, door)
    return found if door is None or log.standing(Assigned, "", door) else [each for each in found if each.doors]


def assigned_to(log: Log, door: str | None) -> frozenset[str] | None:
    """The ids on a door's list of people. None is everyone."""
    lists = [frozenset(each.people) for each in log.standing(Assigned, "", door) if each.people is not None]
    return frozenset.intersection(*lists).difference(log.removed) if lists else None


def rules_at(log: Log, person_id: str, door: str | None) -> Rules | None:
    """None if no entry gives them any, not even empty ones."""
    entries = log.standing(Scheduled, person_id, door)
    return reduce(Rules.intersection, (each.rules for each in entries)) if entries else None


def learned_for(log: Log, person_id: str, face: str) -> Learned | None:
    """What has been learned on top of this enrolled file. If two copies of a site learned at once, either will do."""
    barred = unlearned(log, person_id)
    fitting = (each for each in log.standing(Learned, person_id) if each.face == face)
    return max((each for each in fitting if barred.isdisjoint(each.pictures)), key=lambda each: each.id, default=None)


def unlearned(log: Log, person_id: str) -> set[str]:
    return {key for each in log.about(Unlearned, person_id) for key in each.pictures}


def suspensions(log: Log, person_id: str, door: str | None) -> list[Suspended]:
    return [each for each in log.standing(Suspended, person_id, door) if each.order not in log.ids]


def with_margins(log: Log, members: dict[str, Member]) -> dict[str, Member]:
    """Raises each member's threshold for their absent look-alikes. One who is present wins her own face anyway."""
    members = dict(members)
    for absent in (*log.person_ids, *log.removed):
        if absent not in members or members[absent].is_suspended:
            for entry in log.standing(Resembles, absent):
                for key in entry.margins.keys() & members.keys():
                    members[key] = replace(members[key], margin=max(members[key].margin, entry.margins[key]))
    return members
