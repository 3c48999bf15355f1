"""Lists, adds and removes technicians' ssh keys at the doors. The site keeps the added ones, for a replaced door."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.files.text_files import read_text
from doorface.service.sync.protocol import encode
from doorface.service.sync.public_key import PublicKey
from doorface_trainer.sync.hosts import Door, Hosts
from doorface_trainer.sync.local_files import locked, save
from doorface_trainer.sync.outcomes import DoorResult, outcomes
from doorface_trainer.sync.remote import Progress, ask, at_each, quiet, run, ssh_command

KEYS_FILE = "keys.pub"
_ACCEPTED = re.compile(rb"Server accepts key: .* (SHA256:[A-Za-z0-9+/]{43})")


@dataclass(frozen=True)
class DoorKeys:
    keys: list[PublicKey]
    own: str | None
    """The fingerprint of the key that this workstation logs in with."""


def read_keys(path: Path) -> list[PublicKey]:
    lines = [line for line in map(str.strip, read_text(path, "the key file").splitlines()) if line and line[0] != "#"]
    try:
        return [PublicKey.parse(line) for line in lines]
    except DoorfaceError as error:
        raise DoorfaceError(f"{path} has a line that cannot be used: {error}") from None


def saved_keys(hosts: Hosts) -> list[PublicKey]:
    return read_keys(path) if (path := hosts.beside(KEYS_FILE)).exists() else []


def list_keys(hosts: Hosts, progress: Progress = quiet) -> tuple[dict[Door, DoorKeys], dict[Door, str]]:
    def keys_at(door: Door) -> DoorKeys:
        return DoorKeys([PublicKey.parse(each) for each in ask(door, {"verb": "keys"})[0]["keys"]], _own_key(door))

    return at_each(_with_ssh(hosts), keys_at, "Asking", progress)


def add_keys(keys: Sequence[PublicKey], hosts: Hosts, progress: Progress = quiet) -> list[DoorResult]:
    """Each can run `doorface sync`, and nothing else."""
    if hosts.is_whole_site:
        _change_saved(hosts, keys, ())

    def add_at(door: Door) -> str:
        reply, _ = ask(door, {"verb": "keys", "add": [str(key) for key in keys]})
        return "added" if reply["changed"] else "already had it"

    doors = _with_ssh(hosts)
    return outcomes(doors, *at_each(doors, add_at, "Adding", progress))


def remove_key(word: str, hosts: Hosts, progress: Progress = quiet) -> list[DoorResult]:
    """`word` is a fingerprint, a key's comment or a file of keys. No door gives up the key that is logged in with."""
    found, failed = list_keys(hosts, progress)
    known = {key for each in found.values() for key in each.keys} | set(saved_keys(hosts))
    fingerprints = _fingerprints(word, known, is_sure=not failed)
    if fingerprints & {each.own for each in found.values()}:
        raise DoorfaceError("that is the key you log in with; a colleague can remove it with theirs")
    _change_saved(hosts, (), fingerprints)

    def remove_at(door: Door) -> str:
        request = {"verb": "keys", "remove": sorted(fingerprints), "own": found[door].own, "is_local": door.is_local}
        return "removed" if ask(door, request)[0]["changed"] else "did not have it"

    done, refused = at_each(found, remove_at, "Removing", progress)
    return outcomes(_with_ssh(hosts), done, failed | refused)


def _fingerprints(word: str, known: set[PublicKey], is_sure: bool) -> set[str]:
    """A misspelt comment must not pass for a removal, and one that several keys share must not remove them all."""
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
    """Only ssh knows which of the user's keys the door took, and it says so only in its log."""
    if door.is_local:
        return None
    log = run(ssh_command(door, "doorface sync", ["-v", "-oControlPath=none"]), encode({"verb": "keys"})).stderr
    accepted = _ACCEPTED.findall(log)
    return accepted[-1].decode() if accepted else None


def _with_ssh(hosts: Hosts) -> list[Door]:
    """A door that the user runs by hand has no login."""
    return [door for door in hosts.doors if not door.local_config]


def _change_saved(hosts: Hosts, added: Sequence[PublicKey], removed: Collection[str]) -> None:
    path = hosts.beside(KEYS_FILE)
    if added or path.exists():
        with locked(path.with_name(f".{path.name}.lock")):
            keys = {key.fingerprint: key for key in (*saved_keys(hosts), *added) if key.fingerprint not in removed}
            save(path, "".join(f"{key}\n" for key in keys.values()).encode())
