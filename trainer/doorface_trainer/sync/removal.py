"""Revokes and reinstates a person at every door."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from doorface.bundle.archive import Archive
from doorface.bundle.manifest import names
from doorface.errors import DoorfaceError
from doorface.publish.suspension import suspension_payload, suspension_topic
from doorface.store.look_alikes import thresholds_for
from doorface.store.state import State
from doorface.vision.model.events import Person
from doorface_trainer.sync.broker import Broker, Notice
from doorface_trainer.sync.hosts import Door, Hosts
from doorface_trainer.sync.outcomes import DoorResult, outcomes
from doorface_trainer.sync.remote import Progress, ask, at_each, order, quiet
from doorface_trainer.sync.revocations import (
    REVOCATIONS_FILE,
    Entry,
    RevocationState,
    changing_revocations,
    read_revocations,
)


@dataclass(frozen=True)
class Removal:
    person: Person
    results: list[DoorResult]
    unrecorded: str | None = None
    """Why the workstation could not note the revocation for doors that are added later."""


def revoke(
    person: Person,
    hosts: Hosts,
    bundle: Archive | None = None,
    is_expired_guest: bool = False,
    progress: Progress = quiet,
) -> Removal:
    """The record and the broker's messages come first, since they outlast a Ctrl-C. Neither can stop the rest.

    `bundle` still has the person, and tells who resembles them even if no door answers.
    """
    entry, unrecorded = Entry(person.name), None
    if bundle:
        _learn_from(bundle, person, entry)
    try:
        with changing_revocations(hosts) as record:
            recorded = record.order_revocation(person, hosts)
            recorded.learn(entry.hashes, entry.look_alikes)
            recorded.is_expired_guest, entry = is_expired_guest, recorded
    except (DoorfaceError, OSError) as error:
        unrecorded = str(error)
    return _tell_doors(person, entry, hosts, unrecorded, progress)


def repeat_revocation(person: Person, hosts: Hosts, progress: Progress = quiet) -> Removal:
    """Tells doors of a revocation that is already in the workstation's record."""
    return _tell_doors(person, read_revocations(hosts).entry(person), hosts, None, progress)


def _tell_doors(person: Person, entry: Entry, hosts: Hosts, unrecorded: str | None, progress: Progress) -> Removal:
    try:
        notices, trouble = (
            leave_suspensions(hosts, [(door, person) for door in hosts.doors], suspension_payload()),
            None,
        )
    except DoorfaceError as error:
        notices, trouble = {}, str(error)
    answers, failed = at_each(hosts.doors, lambda door: revoke_at(door, person, entry), "Revoking", progress)
    if not unrecorded:
        # If this fails, the doors only count as not yet told.
        with suppress(DoorfaceError, OSError), changing_revocations(hosts) as record:
            for door, (_, state) in answers.items():
                record.confirm(person.id, door.name, RevocationState.REVOKING)
                if state:
                    record.learn(door.name, state)
    done = {door: line for door, (line, _) in answers.items()}
    failed = {door: f"{cause}; {_meanwhile(person, notices.get(door), trouble)}" for door, cause in failed.items()}
    return Removal(person, outcomes(hosts.doors, done, failed), unrecorded)


def revoke_at(door: Door, person: Person, entry: Entry) -> tuple[str, State | None]:
    """The door's word on it, and its state afterwards, which version 0.1 does not send."""
    known = {"hashes": entry.hashes, "look_alikes": {person.id: entry.look_alikes} if entry.look_alikes else {}}
    reply, _ = ask(door, {"verb": "revoke", "name": person.name, "id": person.id, **known})
    if "state" in reply:
        return str(reply["done"]), State.from_json(reply["state"])
    return f"{reply['done']}; upgrade doorface on it, or it may take them for a resident who looks alike", None


def reinstate(person: Person, hosts: Hosts, progress: Progress = quiet) -> list[DoorResult]:
    """A door that cannot be reached is told by the next push."""
    if hosts.mqtt:
        leave_suspensions(hosts, [(door, person) for door in hosts.doors], "")
    try:
        with changing_revocations(hosts) as record:
            record.order_reinstatement(person, hosts)
    except OSError:
        # The hosts file may lie in a folder that cannot be written, where no revocation was noted either.
        if hosts.beside(REVOCATIONS_FILE).exists():
            raise
    done, failed = at_each(hosts.doors, lambda door: reinstate_at(door, person), "Reinstating", progress)
    with suppress(OSError), changing_revocations(hosts) as record:
        for door in done:
            record.confirm(person.id, door.name, RevocationState.REINSTATING)
    return outcomes(hosts.doors, done, failed)


def reinstate_at(door: Door, person: Person) -> str:
    return order(door, {"verb": "reinstate", "name": person.name, "id": person.id})


def leave_suspensions(hosts: Hosts, pairs: Iterable[tuple[Door, Person]], payload: str) -> Mapping[Door, Notice]:
    """An empty payload clears them. Only a door in the hosts file has a known device id."""
    listed = [(door, person) for door, person in pairs if door.is_listed]
    with Broker(hosts.login()) as broker:
        broker.leave((suspension_topic(door.name, person.id) for door, person in listed), payload)
        return {door: broker.notice(door.name) for door, _ in listed}


def _learn_from(archive: Archive, person: Person, entry: Entry) -> None:
    with suppress(DoorfaceError):
        bundle = archive.unpack()
        absent = [each for each in bundle.residents if each.person.id == person.id]
        others = [each for each in bundle.residents if each.person.id != person.id]
        hashes = [listed.sha256 for listed in archive.manifest.people if listed.id == person.id]
        entry.learn(hashes, thresholds_for(bundle.profile, absent, others).get(person.id, {}))


def _meanwhile(person: Person, notice: Notice | None, trouble: str | None) -> str:
    if not notice:
        return f"{names([person])} is NOT suspended there either, since {trouble or 'it is not in the hosts file'}"
    if not notice.is_known:
        return "left a suspension, but the broker has NEVER heard from this device id: check it in the hosts file"
    return "left a suspension, which it applies as soon as it is online"
