"""The one file that holds a door's log.

Writing a new file and renaming it needs free space, which a revocation cannot count on. So this file always has room
to spare, and has two halves that are overwritten in place, one after the other. Each holds a checksum line and a JSON
line. Wherever a write is cut short, the other half is whole; a reader takes the first half that is.

A spare copy lies beside it, for `doorface repair`. It is deleted before each change and written after it, so it may
be absent, but never lacks a revocation.
"""

import json
import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import IO

from doorface.bundle.manifest import sha256
from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.outputs import give_to_folder_owner
from doorface.store.stored import OLD_PICTURE_SETTINGS, VERSION, Stored

SPARE_ROOM_BYTES = 2**20
"""In each half. It holds some thousands of revocations."""
_CHECKSUM_BYTES = 65


class DamagedState(DoorfaceError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is damaged or missing, so nobody is recognised;"
            f" run `sudo doorface repair --state-dir {shlex.quote(str(path.parent))}` on the door"
        )


class StateFile:
    """The caller holds the store's lock, except for `stamp`."""

    def __init__(self, path: Path) -> None:
        self._path, self._spare = path, path.with_suffix(".spare")
        self._last: tuple[bytes, Stored] | None = None

    def stamp(self) -> bytes:
        """Changes whenever the content does, and is cheap enough to ask for at every frame."""
        with suppress(OSError), self._path.open("rb", buffering=0) as file:
            return b"".join(os.pread(file.fileno(), _CHECKSUM_BYTES, start) for start in (0, _half_bytes(file)))
        return b""

    def read(self) -> Stored:
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            if line := _half(file, 0) or _half(file, _half_bytes(file)):
                return self._decode(line)
            raise DamagedState(self._path)
        # To start afresh in a store that has been used would forget who is revoked.
        if self._spare.exists() or any(self._path.with_name("files").glob("*")):
            raise DamagedState(self._path)
        # An earlier release may have stored the picture's settings before any state.
        return self._decode(b'{"version": 1}') if self._path.with_name(OLD_PICTURE_SETTINGS).exists() else Stored()

    def read_spare(self) -> Stored | None:
        with suppress(OSError), self._spare.open("rb") as file:
            return self._decode(line) if (line := _half(file, 0)) else None
        return None

    def write(self, stored: Stored) -> None:
        content = _encode(stored)
        self._last = content[_CHECKSUM_BYTES:], stored
        is_spare_stale = True
        with suppress(OSError):
            if is_spare_stale := self._spare.read_bytes() != content:
                self._spare.unlink()
        room = self._path.stat().st_size // 2 - len(content) if self._path.exists() else -1
        try:
            if room < SPARE_ROOM_BYTES:
                self.reset(stored)
        except DoorfaceError:
            if room < 0:
                raise
        self._overwrite(content)
        if is_spare_stale:
            with suppress(OSError, DoorfaceError), replacing(self._spare) as draft:
                draft.write_bytes(content)
                give_to_folder_owner(draft)

    def reset(self, stored: Stored) -> None:
        """Writes a whole new file."""
        content = _encode(stored)
        with replacing(self._path) as draft:
            draft.write_bytes(2 * (content + bytes(2 * SPARE_ROOM_BYTES)))
            give_to_folder_owner(draft)

    def _overwrite(self, content: bytes) -> None:
        with self._path.open("r+b") as file:
            size = _half_bytes(file)
            # A half that an interrupted write damaged is written first, while the other is still whole.
            for start in sorted((0, size), key=lambda start: _half(file, start) is not None):
                file.seek(start)
                # The padding also wipes the end of a longer line, which may hold an erased name.
                used = len(file.read(size).rstrip(b"\0"))
                if _half(file, start) != content[_CHECKSUM_BYTES:] or used > len(content):
                    file.seek(start)
                    file.write(content.ljust(used, b"\0"))
                    file.flush()
                    os.fsync(file)

    def _decode(self, line: bytes) -> Stored:
        if not self._last or self._last[0] != line:
            fields = json.loads(line)
            if fields["version"] >= VERSION:
                self._last = line, Stored.decode(fields)
            else:
                # It loads the code for faces, which reading a log does not otherwise need.
                from doorface.store.migration import migrated

                self._last = line, migrated(fields, self._path.parent)
        return self._last[1]


def _encode(stored: Stored) -> bytes:
    line = stored.encode() + b"\n"
    return f"{sha256(line)}\n".encode() + line


def _half_bytes(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size // 2


def _half(file: IO[bytes], start: int) -> bytes | None:
    file.seek(start)
    checksum, line = file.read(_CHECKSUM_BYTES), file.readline()
    return line if checksum == f"{sha256(line)}\n".encode() else None
