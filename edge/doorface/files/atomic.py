"""Writing a file so that a failure leaves the earlier one whole."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from doorface.errors import DoorfaceError

DRAFT_PREFIX = ".doorface-"


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path to write, which becomes `target` on success. Only its owner can read it: these files hold faces."""
    if target.exists() and not target.is_file():
        raise DoorfaceError(f"cannot write {target}: it is not an ordinary file")
    try:
        descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=DRAFT_PREFIX, suffix=target.suffix)
    except OSError as error:
        raise DoorfaceError(f"cannot write {target}: {error.strerror}") from error
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as handle:
            yield draft
            os.fsync(handle)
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
