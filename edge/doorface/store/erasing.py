"""Finds and deletes the pictures and clips of people who are revoked or removed."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from doorface.access.entries import Named
from doorface.access.log import Log, called
from doorface.bundle.manifest import sha256
from doorface.files.names import name_key, normal_name


def tagged_id(path: Path) -> str | None:
    """Whom a sighting or a clip shows. Their names end in `.PERSON_ID.jpg` or `.PERSON_ID.mp4` where that is known."""
    parts = path.name.rpartition("@")[2].split(".")
    return parts[1] if len(parts) == 3 else None


def tag_clips(clips: Path, log: Log) -> None:
    """Puts the id into each clip that has only a name, its folder's. That name may change, or be erased."""
    for clip in clips.glob("*/[!.]*.mp4"):
        if not tagged_id(clip) and (person_id := clip_owner(clip.parent.name, log)):
            with suppress(OSError):
                clip.rename(clip.with_suffix(f".{person_id}.mp4"))


def clip_owner(folder_name: str, log: Log) -> str | None:
    """The id of whoever has that name now, or else once had it."""
    name = normal_name(folder_name)
    now = [person.id for person in called(name, log.people())]
    once = [each.subject for each in log.of_kind(Named) if each.name and name_key(each.name) == name_key(name)]
    # An id that followed from a name ends in its hash, and so recalls a name from before the log.
    before = [key for key in log.person_ids if key.endswith(f"_{sha256(name.encode(errors='replace'))[:8]}")]
    return next(iter([*now, *once, *before]), None)


def erase(paths: Iterable[Path]) -> dict[Path, str]:
    """Deletes all that it can, and returns why each of the rest stays."""
    stuck = {}
    for path in paths:
        try:
            if path.is_dir() and not path.is_symlink():
                # The first pass goes on past an entry that cannot be deleted; the second reports it.
                shutil.rmtree(path, ignore_errors=True)
                if path.exists():
                    shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        except OSError as error:
            stuck[path] = error.strerror or str(error)
    return stuck


def remove_empty_folders(parent: Path) -> None:
    for folder in parent.glob("[!.]*"):
        with suppress(OSError):
            folder.rmdir()
