"""Guards users' files against a slip on the command line."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Refuses an output that cannot be written or would replace another of the files. Call it before the work."""
    taken = {path.resolve() for path in inputs if path}
    for output in filter(None, outputs):
        if output.resolve() in taken:
            raise DoorfaceError(f"{output} is given twice, and writing it would overwrite the other file")
        taken.add(output.resolve())
        with suppress(_TrialWriteOver), replacing(output):
            raise _TrialWriteOver


class _TrialWriteOver(Exception):
    pass


def give_to_sudo_caller(path: Path) -> None:
    """Hands a private file to the user who ran sudo, so that they can copy it off the door."""
    with suppress(KeyError, ValueError, OSError):
        os.lchown(path, int(os.environ["SUDO_UID"]), int(os.environ["SUDO_GID"]))


def give_to_folder_owner(path: Path) -> None:
    """Hands a file that root wrote to the folder's owner, so that the service can still use it."""
    with suppress(AttributeError, OSError):
        owner = path.parent.stat()
        if os.geteuid() == 0:
            os.lchown(path, owner.st_uid, owner.st_gid)
