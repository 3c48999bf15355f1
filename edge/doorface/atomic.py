"""Writing a file so that a failure leaves the earlier one whole."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from doorface.errors import DoorfaceError


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yields a path to write, which becomes `target` on success. Only its owner can read it: these files hold faces."""
    if target.exists() and not target.is_file():
        raise DoorfaceError(f"cannot write {target}: it is not an ordinary file")
    try:
        descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=".doorface-", suffix=target.suffix)
    except OSError as error:
        raise DoorfaceError(f"cannot write {target}: {error.strerror}") from error
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as handle:
            yield draft
            os.fsync(handle)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
