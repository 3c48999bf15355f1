"""Opens a store as the user who owns it."""

import os
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.store.store import Store


def open_store(folder: Path) -> Store:
    become_owner(folder)
    return Store(folder)


def become_owner(folder: Path) -> None:
    """Root becomes the folder's owner for good, so that the service can read what is written."""
    if folder.is_dir():
        owner = folder.stat()
        if os.geteuid() == 0 and owner.st_uid != 0:
            os.setgroups([])
            os.setgid(owner.st_gid)
            os.setuid(owner.st_uid)
        elif os.geteuid() != owner.st_uid:
            raise DoorfaceError(f"{folder} belongs to the door's own user; log in as that user, or use sudo")
