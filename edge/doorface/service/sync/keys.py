"""The request that lists, adds and removes technicians' keys. An added key can run only `doorface sync`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.service.installed import KEYS_FILE, PROGRAM, key_line
from doorface.service.sync.protocol import encode, typed
from doorface.service.sync.public_key import KEY, PublicKey
from doorface.service.sync.this_door import Handler, Request, ThisDoor

MAX_KEYS = 200
_PROGRAM = re.compile(r'restrict,command="([^"]+) sync" ')


class _Keys(msgspec.Struct):
    add: list[str] = []
    remove: list[str] = []
    """Fingerprints."""
    own: str | None = None
    """The fingerprint of the key that the workstation logged in with, which must stay."""
    is_local: bool = False
    """The workstation is this machine, and needs no key."""


def keys(door: ThisDoor, request: Request, _body: IO[bytes]) -> bytes:
    import fcntl

    order = typed(request, _Keys)
    if not door.config or not (path := door.config.parent / KEYS_FILE).exists():
        raise DoorfaceError("this door keeps no keys of its own; give it one with `scripts/install.sh --ssh-key`")
    # On a file that is never replaced. Two technicians who remove each other must not both succeed.
    with door.config.open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        before = path.read_text("utf-8", "surrogateescape").splitlines()
        lines = _changed(before, order)
        if lines != before:
            _write(path, lines)
    return encode({"keys": [str(key) for key in map(_key_of, lines) if key], "changed": lines != before})


def _changed(lines: list[str], order: _Keys) -> list[str]:
    held = {key.fingerprint: line for line in lines if (key := _key_of(line))}
    if held.keys() & set(order.remove):
        if order.own in order.remove:
            raise DoorfaceError("that is the key you are logged in with; a colleague can remove it with theirs")
        if order.own not in held and not order.is_local:
            raise DoorfaceError("cannot tell that your own key stays on this door, so no key was removed")
    # A new line names the program that the door's other lines do.
    program = next((match[1] for line in lines if (match := _PROGRAM.match(line))), PROGRAM)
    added = {key.fingerprint: key for key in map(PublicKey.parse, order.add) if key.fingerprint not in held}
    if added and len(held) + len(added) > MAX_KEYS:
        raise DoorfaceError(f"the door would hold more than the limit of {MAX_KEYS} keys")
    kept = [line for line in lines if not (key := _key_of(line)) or key.fingerprint not in order.remove]
    return kept + [key_line(str(key), program) for key in added.values()]


def _key_of(line: str) -> PublicKey | None:
    if not line.lstrip().startswith("#") and (match := KEY.search(line)):
        with suppress(DoorfaceError):
            return PublicKey.parse(f"{match[1]} {match[2]} {''.join(filter(str.isprintable, match[3] or ''))}")
    return None


def _write(path: Path, lines: list[str]) -> None:
    with replacing(path) as draft:
        draft.write_text("".join(f"{line}\n" for line in lines), "utf-8", "surrogateescape")


VERBS: dict[str, Handler] = {"keys": keys}
