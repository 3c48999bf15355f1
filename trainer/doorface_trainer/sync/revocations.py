"""The workstation's record of who is revoked where. It lies beside the hosts file, and holds no face."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum

import msgspec

from doorface.errors import DoorfaceError
from doorface.store.state import Revocation, State
from doorface.vision.model.events import Person
from doorface_trainer.sync.hosts import Hosts
from doorface_trainer.sync.local_files import locked, read_json, save_json

REVOCATIONS_FILE = "revocations.json"
VERSION = 1


class RevocationState(Enum):
    """How a person stands at one door."""

    REVOKING = "revoking"
    """Ordered from this folder, and not yet confirmed by the door."""
    REVOKED = "revoked"
    REPORTED = "reported"
    """The door says that they are revoked, by an order from elsewhere."""
    REINSTATING = "reinstating"
    REINSTATED = "reinstated"


ORDERED = (RevocationState.REVOKING, RevocationState.REVOKED)
LIFTED = (RevocationState.REINSTATING, RevocationState.REINSTATED)


class Entry(msgspec.Struct, omit_defaults=True):
    name: str
    everywhere: bool = False
    """Also at doors that are added later."""
    doors: dict[str, RevocationState] = {}
    is_expired_guest: bool = False
    """New dates bring them back."""
    hashes: tuple[str, ...] = ()
    """Of their erased files, which a renamed copy of their folder would give again."""
    look_alikes: dict[str, float] = {}
    """The threshold that each resident who resembles them needs while they are absent, by id."""

    @property
    def revocation(self) -> Revocation:
        return Revocation(self.name, self.hashes)

    @property
    def is_in_force(self) -> bool:
        return self.everywhere or any(standing not in LIFTED for standing in self.doors.values())

    def is_ordered_at(self, door: str) -> bool:
        standing = self.doors.get(door)
        return standing in ORDERED or (self.everywhere and standing not in LIFTED)

    def was_lifted_at(self, door: str, person_id: str, state: State) -> bool:
        """Whether someone else has reinstated them at a door that had confirmed the revocation.

        Such a door still remembers the order. A replacement has never had one.
        """
        is_admitted = person_id not in state.revoked and person_id not in state.suspended
        return self.doors.get(door) is RevocationState.REVOKED and is_admitted and person_id in state.orders

    def lift(self, door: str, is_resident: bool) -> None:
        """Notes that a working door has no revocation of them."""
        standing = self.doors.get(door)
        if standing is RevocationState.REVOKED:
            self.doors[door] = RevocationState.REINSTATED
            self.everywhere &= any(each not in LIFTED for each in self.doors.values())
        elif standing is RevocationState.REPORTED or (
            standing is RevocationState.REINSTATED and is_resident and not self.everywhere
        ):
            del self.doors[door]

    def learn(self, hashes: Iterable[str], look_alikes: Mapping[str, float]) -> None:
        self.hashes = tuple(sorted({*self.hashes, *hashes}))
        self.look_alikes = highest(self.look_alikes, look_alikes)


class Revocations(msgspec.Struct):
    version: int = VERSION
    people: dict[str, Entry] = {}
    """By id."""

    def entry(self, person: Person) -> Entry:
        entry = self.people.setdefault(person.id, Entry(person.name))
        # Until a name is known, the id stands for it.
        if entry.name == person.id:
            entry.name = person.name
        return entry

    def order_revocation(self, person: Person, hosts: Hosts) -> Entry:
        entry = self.entry(person)
        if hosts.is_whole_site:
            entry.everywhere, entry.doors = True, {}
        entry.doors |= {door.name: RevocationState.REVOKING for door in hosts.doors}
        entry.is_expired_guest = False
        return entry

    def order_reinstatement(self, person: Person, hosts: Hosts) -> None:
        entry = self.entry(person)
        if hosts.is_whole_site:
            entry.everywhere, entry.doors, entry.hashes, entry.is_expired_guest = False, {}, (), False
        entry.doors |= {door.name: RevocationState.REINSTATING for door in hosts.doors}

    def confirm(self, person_id: str, door: str, order: RevocationState) -> None:
        """Notes that a door has obeyed, unless another order has been given meanwhile."""
        if (entry := self.people.get(person_id)) and entry.doors.get(
            door, entry.everywhere and RevocationState.REVOKING
        ) is order:
            entry.doors[door] = (
                RevocationState.REVOKED if order is RevocationState.REVOKING else RevocationState.REINSTATED
            )

    def learn(self, door: str, state: State, is_fresh: bool = True) -> None:
        """Takes in what a door holds, so that it outlives the door. A state that is not fresh lifts nothing."""
        for key, scores in state.look_alikes.items():
            self.entry(Person(key, key)).learn((), scores)
        for key, revocation in state.revoked.items():
            entry = self.entry(Person(revocation.name, key))
            if entry.doors.get(door) is not RevocationState.REINSTATING:
                entry.doors[door] = RevocationState.REVOKED if entry.is_ordered_at(door) else RevocationState.REPORTED
                entry.learn(revocation.hashes, {})
        for key in self.people.keys() - state.revoked.keys():
            entry = self.people[key]
            if entry.is_ordered_at(door) and not entry.was_lifted_at(door, key, state):
                # The door is a replacement, or has not heard yet.
                entry.doors[door] = RevocationState.REVOKING
            elif is_fresh and state.current:
                entry.lift(door, is_resident=any(listed.id == key for listed in state.residents))
            if not (entry.everywhere or entry.doors or entry.look_alikes):
                del self.people[key]


def read_revocations(hosts: Hosts) -> Revocations:
    path = hosts.beside(REVOCATIONS_FILE)
    record = read_json(path, Revocations, "restore it from a backup, or delete it to rely on what the doors know")
    if record and record.version > VERSION:
        raise DoorfaceError(f"{path} is from a newer doorface; upgrade this workstation")
    return record or Revocations()


@contextmanager
def changing_revocations(hosts: Hosts) -> Iterator[Revocations]:
    path = hosts.beside(REVOCATIONS_FILE)
    with locked(path.with_name(f".{path.name}.lock")):
        record = read_revocations(hosts)
        before = msgspec.json.encode(record)
        yield record
        if msgspec.json.encode(record) != before:
            save_json(path, record)


def highest(*thresholds: Mapping[str, float]) -> dict[str, float]:
    """The highest threshold that any of them gives each person."""
    return dict(sorted((pair for each in thresholds for pair in each.items()), key=lambda pair: pair[1]))
