"""The workstation's own records: private, written whole, and locked against other commands and threads."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock, Timeout

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing

LOCK_TIMEOUT_S = 120
# Windows refuses these in a name, and takes what stands before a colon for a drive.
NOT_PORTABLE = re.compile(r'[<>:"|?*]')

Record = TypeVar("Record")


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)


def save(path: Path, content: bytes) -> None:
    make_private_folder(path.parent)
    with replacing(path) as draft:
        draft.write_bytes(content)


def save_json(path: Path, record: object) -> None:
    save(path, msgspec.json.format(msgspec.json.encode(record)) + b"\n")


def read_json(path: Path, kind: type[Record], remedy: str) -> Record | None:
    """None if there is no such file."""
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=kind)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise DoorfaceError(f"{path} on this workstation is damaged ({error}); {remedy}") from error


@contextmanager
def locked(path: Path, busy: str | None = None) -> Iterator[None]:
    """Waits for the lock, or with `busy` refuses at once with those words. It ends however its holder does."""
    make_private_folder(path.parent)
    lock = FileLock(path.absolute(), mode=0o600, is_singleton=True)
    try:
        lock.acquire(0 if busy else LOCK_TIMEOUT_S)
    except Timeout:
        raise DoorfaceError(busy or f"another command has held {path} for {LOCK_TIMEOUT_S} s") from None
    try:
        yield
    finally:
        lock.release()
