"""Writing a file so that a failure leaves the earlier one whole."""

import errno
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from doorface.errors import DoorfaceError

DRAFT_PREFIX = ".doorface-"
# A live draft is unlocked for a moment after it is made, and again before it is renamed.
_UNLOCKED_S = 2.0


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path to write, which becomes `target` on success. Only its owner can read it: these files hold faces."""
    if target.exists() and not target.is_file():
        raise DoorfaceError(f"cannot write {target}: it is not an ordinary file")
    _remove_abandoned_once(target.parent, int(time.monotonic()))
    try:
        descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=DRAFT_PREFIX, suffix=target.suffix)
    except OSError as error:
        raise DoorfaceError(f"cannot write {target}: {error.strerror}") from error
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as handle:
            with suppress(OSError):
                _lock(descriptor)
            yield draft
            os.fsync(handle)
            with suppress(OSError):
                os.utime(draft)
        draft.replace(target)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise DoorfaceError(f"cannot write to {target.parent}: the disk is full") from error
    finally:
        draft.unlink(missing_ok=True)
    # The new name must outlast a power cut before anything points to it. Windows and some shares cannot do this.
    with suppress(OSError):
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def remove_abandoned_drafts(folder: Path) -> None:
    """Deletes what killed writers left. A draft that another process is still writing stays."""
    with suppress(OSError):
        for draft in folder.glob(f"{DRAFT_PREFIX}*"):
            with suppress(OSError):
                if draft.is_file() and abs(time.time() - draft.stat().st_mtime) > _UNLOCKED_S:
                    with draft.open("rb") as file:
                        _lock(file.fileno())
                    draft.unlink()


@lru_cache(maxsize=64)
def _remove_abandoned_once(folder: Path, _second: int) -> None:
    """At most once a second, or filling a folder with many files would list it for each."""
    remove_abandoned_drafts(folder)


def _lock(descriptor: int) -> None:
    """Raises if another holds the file. Windows needs no lock, as it refuses to delete an open file."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
