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


class Standing(Enum):
    """How a person stands at one door."""

    REVOKING = "revoking"
    """Ordered from this folder, and not yet confirmed by the door."""
    REVOKED = "revoked"
    REPORTED = "reported"
    """The door says that they are revoked, by an order from elsewhere."""
    REINSTATING = "reinstating"
    REINSTATED = "reinstated"


ORDERED = (Standing.REVOKING, Standing.REVOKED)
LIFTED = (Standing.REINSTATING, Standing.REINSTATED)


class Entry(msgspec.Struct, omit_defaults=True):
    name: str
    everywhere: bool = False
    """Also at doors that are added later."""
    doors: dict[str, Standing] = {}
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

    def learn(self, hashes: Iterable[str], look_alikes: Mapping[str, float]) -> None:
        self.hashes = tuple(sorted({*self.hashes, *hashes}))
        self.look_alikes = highest(self.look_alikes, look_alikes)


class Revocations(msgspec.Struct):
    version: int = VERSION
    people: dict[str, Entry] = {}
    """By id."""

    def entry(self, person: Person) -> Entry:
        return self.people.setdefault(person.id, Entry(person.name))

    def order_revocation(self, person: Person, hosts: Hosts) -> Entry:
        entry = self.entry(person)
        if hosts.is_whole_site:
            entry.everywhere, entry.doors = True, {}
        entry.doors |= {door.name: Standing.REVOKING for door in hosts.doors}
        entry.is_expired_guest = False
        return entry

    def order_reinstatement(self, person: Person, hosts: Hosts) -> None:
        entry = self.entry(person)
        if hosts.is_whole_site:
            entry.everywhere, entry.doors, entry.hashes, entry.is_expired_guest = False, {}, (), False
        entry.doors |= {door.name: Standing.REINSTATING for door in hosts.doors}

    def confirm(self, person_id: str, door: str, order: Standing) -> None:
        """Notes that a door has obeyed, unless another order has been given meanwhile."""
        if (entry := self.people.get(person_id)) and entry.doors.get(
            door, entry.everywhere and Standing.REVOKING
        ) is order:
            entry.doors[door] = Standing.REVOKED if order is Standing.REVOKING else Standing.REINSTATED

    def learn(self, door: str, state: State) -> None:
        """Takes in what a door holds, so that it outlives the door. One that has no bundle may be a replacement."""
        for key, revocation in state.revoked.items():
            entry = self.entry(Person(revocation.name, key))
            if entry.doors.get(door) is not Standing.REINSTATING:
                entry.doors[door] = Standing.REVOKED if entry.is_ordered_at(door) else Standing.REPORTED
                entry.learn(revocation.hashes, state.look_alikes.get(key, {}))
        residents = {listed.id for listed in state.residents}
        for key, entry in list(self.people.items()):
            standing = entry.doors.get(door)
            is_lifted_there = standing is Standing.REPORTED and state.current and key not in state.revoked
            if is_lifted_there or (standing is Standing.REINSTATED and key in residents and not entry.everywhere):
                del entry.doors[door]
            elif entry.is_ordered_at(door) and key not in state.revoked:
                entry.doors[door] = Standing.REVOKING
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
