"""Lists, adds and removes technicians' ssh keys. They are entries of the log, so a door that was away follows later."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from doorface.access.entries import Keyed
from doorface.errors import DoorfaceError
from doorface.link.messages import GREETING, GetKeys
from doorface.link.public_key import PublicKey
from doorface_trainer.doors.contact import Contact
from doorface_trainer.doors.fleet import Failures, Fleet
from doorface_trainer.doors.outcomes import DoorResult, outcomes
from doorface_trainer.doors.ssh import run, sync_command
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.public_keys import read_keys

_ACCEPTED = re.compile(rb"Server accepts key: .* (SHA256:[A-Za-z0-9+/]{43})")


@dataclass(frozen=True)
class DoorKeys:
    keys: list[PublicKey]
    own: str | None
    """The fingerprint of the key that this workstation logs in with."""


def list_keys(fleet: Fleet) -> tuple[dict[Door, DoorKeys], Failures]:
    def keys_at(contact: Contact) -> DoorKeys:
        fleet.send(contact)
        return DoorKeys(_keys_at(contact), _own_key(contact.door))

    return fleet.each(keys_at, "Asking", _with_ssh(fleet))


def add_keys(fleet: Fleet, keys: Sequence[PublicKey]) -> list[DoorResult]:
    """Each can run `doorface sync`, and nothing else."""
    return _change(fleet, {key.fingerprint: str(key) for key in keys})


def remove_key(fleet: Fleet, word: str) -> list[DoorResult]:
    """`word` is a fingerprint, a key's comment or a file of keys. The key that is logged in with is refused."""
    found, failed = list_keys(fleet)
    logged = {PublicKey.parse(each.key) for each in fleet.site.log.read().of_kind(Keyed) if each.key}
    fingerprints = _fingerprints(word, logged.union(*(each.keys for each in found.values())), is_sure=not failed)
    if fingerprints & {each.own for each in found.values()}:
        raise DoorfaceError("that is the key you log in with; a colleague can remove it with theirs")
    if unsure := [door.name for door, each in found.items() if not each.own and not door.is_local]:
        raise DoorfaceError(f"cannot tell that your own key stays on {unsure[0]}, so no key was removed")
    return _change(fleet, dict.fromkeys(fingerprints))


def _change(fleet: Fleet, keys: dict[str, str | None]) -> list[DoorResult]:
    fleet.catch_up()
    log, doors = fleet.site.log.read(), fleet.scope()
    fleet.site.log.add(
        Keyed(subject=each, doors=doors, seen=log.seen([Keyed], each, doors), key=keys[each]) for each in keys
    )

    def change_at(contact: Contact) -> str:
        before = {key.fingerprint for key in _keys_at(contact)}
        fleet.send(contact)
        after = {key.fingerprint for key in _keys_at(contact)}
        if any((each in after) != bool(key) for each, key in keys.items()):
            raise DoorfaceError((contact.report and contact.report.problem) or "another order for that key holds there")
        words = ("added", "already had it") if any(keys.values()) else ("removed", "did not have it")
        return words[before == after]

    return outcomes(_with_ssh(fleet), *fleet.each(change_at, "Changing keys", _with_ssh(fleet)))


def _keys_at(contact: Contact) -> list[PublicKey]:
    return [PublicKey.parse(each) for each in contact.ask(GetKeys())[0]]


def _fingerprints(word: str, known: set[PublicKey], is_sure: bool) -> set[str]:
    """The keys that a word means. A comment that matches no key, or several, is refused."""
    if matching := {key.fingerprint for key in known if word in (key.fingerprint, key.comment)}:
        if len(matching) > 1:
            raise DoorfaceError(f"{word!r} is the comment of several keys; name one of {', '.join(sorted(matching))}")
        return matching
    if Path(word).is_file():
        return {key.fingerprint for key in read_keys(Path(word))}
    if word.startswith("SHA256:") and not is_sure:
        return {word}
    raise DoorfaceError(f"no door that answered has the key {word[:80]!r}; see `doorface-train keys list`")


def _own_key(door: Door) -> str | None:
    """Finds which of the user's keys the door accepts, from ssh's log of a login, the only place that says."""
    if door.is_local:
        return None
    accepted = _ACCEPTED.findall(run(sync_command(door, ["-v", "-oControlPath=none"]), GREETING).stderr)
    return accepted[-1].decode() if accepted else None


def _with_ssh(fleet: Fleet) -> list[Door]:
    """The chosen doors, without those that run from a config here, which have no ssh login."""
    return [door for door in fleet.doors if not door.local_config]
