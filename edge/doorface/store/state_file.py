"""The one file that says what a door runs and whom it has revoked.

Writing a new file and renaming it needs free space, which a revocation cannot count on. So this file is given its
full size once, and has two halves that are overwritten in place, one after the other. Each holds a checksum line and
a JSON line. Wherever a write is cut short, the other half is whole; a reader takes the first half that is.

A spare copy lies beside it, for `doorface repair`. It is deleted before each change and written after it, so it may
be absent, but never lacks a revocation.
"""

import fcntl
import json
import os
import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from doorface.bundle.manifest import sha256
from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.outputs import give_to_folder_owner
from doorface.store.state import State

HALF_BYTES = 2 * 2**20
_HALVES = (0, HALF_BYTES)
_CHECKSUM_BYTES = 65


class DamagedState(DoorfaceError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is damaged or missing, so nobody is recognised;"
            f" run `sudo doorface repair --state-dir {shlex.quote(str(path.parent))}` on the door"
        )


class StateFile:
    def __init__(self, path: Path) -> None:
        self._path, self._spare = path, path.with_suffix(".spare")

    def create(self) -> None:
        """In a new store. The caller holds the store's lock."""
        if not self._path.exists():
            self.reset(self.read())

    def reset(self, state: State) -> None:
        """Writes a whole new file. The caller holds the store's lock."""
        with replacing(self._path) as draft:
            draft.write_bytes(2 * _encode(state).ljust(HALF_BYTES, b"\0"))
            give_to_folder_owner(draft)

    def read_spare(self) -> State | None:
        with suppress(OSError), self._spare.open("rb") as file:
            return _decode(line) if (line := _half(file, 0)) else None
        return None

    def stamp(self) -> bytes:
        """Changes whenever the state does, and is cheap enough to ask for at every frame."""
        with suppress(OSError), self._path.open("rb", buffering=0) as file:
            return b"".join(os.pread(file.fileno(), _CHECKSUM_BYTES, start) for start in _HALVES)
        return b""

    def read(self) -> State:
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            return self._read(file)
        # To start afresh in a store that has been used would forget who is revoked.
        if self._spare.exists() or any(self._path.with_name("files").glob("*")):
            if self._path.exists():
                return self.read()
            raise DamagedState(self._path)
        return State()

    def change(self, rule: Callable[[State], State]) -> State:
        with self._path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            state = rule(self._read(file))
            content = _encode(state)
            if len(content) > HALF_BYTES:
                raise DoorfaceError(f"the door's people and revocations would pass the limit of {HALF_BYTES} bytes")
            is_spare_stale = self.read_spare() != state
            if is_spare_stale:
                with suppress(OSError):
                    self._spare.unlink()
            # A half that an interrupted write damaged is written first, while the other is still whole.
            for start in sorted(_HALVES, key=lambda start: _half(file, start) is not None):
                file.seek(start)
                stale = file.readline(HALF_BYTES) + file.readline(HALF_BYTES)
                if stale != content:
                    file.seek(start)
                    file.write(content.ljust(min(len(stale), HALF_BYTES), b"\0"))
                    file.flush()
                    os.fsync(file)
            if is_spare_stale:
                with suppress(OSError, DoorfaceError), replacing(self._spare) as draft:
                    draft.write_bytes(content)
                    give_to_folder_owner(draft)
            return state

    def _read(self, file: IO[bytes]) -> State:
        for start in _HALVES:
            if line := _half(file, start):
                return _decode(line)
        raise DamagedState(self._path)


def _decode(line: bytes) -> State:
    return State.from_json(json.loads(line))


def _encode(state: State) -> bytes:
    line = json.dumps(state.to_json(), separators=(",", ":")).encode() + b"\n"
    return f"{sha256(line)}\n".encode() + line


def _half(file: IO[bytes], start: int) -> bytes | None:
    file.seek(start)
    checksum, line = file.read(_CHECKSUM_BYTES), file.readline(HALF_BYTES)
    return line if checksum == f"{sha256(line)}\n".encode() else None
