"""The workstation's own records: private, written whole, and locked against other commands and threads."""

import re
import threading
from collections.abc import Container, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock, Timeout

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing

LOCK_TIMEOUT_S = 120
# Windows refuses these in a name, and takes what stands before a colon for a drive.
NOT_PORTABLE = re.compile(r'[<>:"|?*]')

_THREAD_LOCKS: dict[Path, threading.RLock] = {}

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
    """Leaves a file alone that says the same already."""
    content = msgspec.json.format(msgspec.json.encode(record)) + b"\n"
    if not path.is_file() or path.read_bytes() != content:
        save(path, content)


def read_note(path: Path, kind: type[Record]) -> Record:
    """For a record that can be made again: a missing or damaged one counts as empty."""
    with suppress(DoorfaceError, OSError):
        return read_json(path, kind, "") or kind()
    return kind()


def free_path(wanted: Path, taken: Container[Path] = (), is_folder: bool = False) -> Path:
    """The path itself, or else the same with a number."""
    stem, suffix = (wanted.name, "") if is_folder else (wanted.stem, wanted.suffix)
    choices = chain([wanted], (wanted.with_name(f"{stem}-{number}{suffix}") for number in count(2)))
    return next(path for path in choices if not path.exists() and path not in taken)


def read_json(path: Path, kind: type[Record], remedy: str) -> Record | None:
    """None if there is no such file."""
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=kind)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise DoorfaceError(f"{path} on this workstation is damaged ({error}); {remedy}") from error


@contextmanager
def locked(path: Path, refusal: str | None = None) -> Iterator[None]:
    """Waits for the lock, and gives up with the words of `refusal`. It ends however its holder does."""
    make_private_folder(path.parent)
    refusal = refusal or f"another command has held {path} for too long"
    with ExitStack() as held:
        # Threads queue on a lock of their own first, since a file's can only be tried at intervals.
        of_threads = _THREAD_LOCKS.setdefault(path.absolute(), threading.RLock())
        if not of_threads.acquire(timeout=LOCK_TIMEOUT_S):
            raise DoorfaceError(refusal)
        held.callback(of_threads.release)
        try:
            held.enter_context(FileLock(path.absolute(), mode=0o600, is_singleton=True).acquire(LOCK_TIMEOUT_S))
        except Timeout:
            raise DoorfaceError(refusal) from None
        yield
