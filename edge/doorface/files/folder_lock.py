"""Locking a folder against other processes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked_folder(folder: Path, is_shared: bool = False) -> Iterator[int]:
    """Waits for the lock, which needs no free space. A child that is given the descriptor holds it until it ends."""
    import fcntl  # A workstation imports this module, and may run on Windows.

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)
