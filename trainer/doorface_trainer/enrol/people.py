"""Reads the layout of a people folder: PEOPLE/<name>/ holds a person's videos and photos."""

import hashlib
import logging
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from slugify import slugify

from doorface.errors import DoorfaceError
from doorface.vision.model.events import Person

PHOTO_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".heic", ".heif", ".hif", ".avif", ".webp"),
    *(".png", ".gif", ".tif", ".tiff", ".bmp", ".pgm", ".ppm"),
}
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".h264"),
}
# What file managers, archivers and NAS boxes leave behind, besides names that start with a dot.
LITTER = {
    *("thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "system volume information"),
    *("__macosx", "icon\r", "lost+found", "@eadir", "@recycle", "#recycle", "#snapshot"),
}
# What photo libraries export beside each picture.
SIDECAR_SUFFIXES = {".aae", ".json", ".thm", ".xmp"}
MAX_SLUG = 40

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PersonFolder:
    person: Person
    path: Path
    files: list[Path]
    other_files: Sequence[Path] = ()
    """Neither videos nor photos, nor litter."""


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def person_id(name: str) -> str:
    """Depends on the name alone, so that it outlives rebuilds. A hash keeps apart names that share a slug."""
    if re.fullmatch(f"[a-z0-9]{{1,{MAX_SLUG}}}", name):
        return name
    # macOS and Linux spell accents differently on disk.
    composed = unicodedata.normalize("NFC", name)
    slug = slugify(composed, separator="_", max_length=MAX_SLUG) or "person"
    return f"{slug}_{hashlib.sha256(composed.encode()).hexdigest()[:8]}"


def find_people(root: Path) -> list[PersonFolder]:
    if not root.is_dir():
        raise DoorfaceError(f"the people folder {root} does not exist or is not a folder")
    entries = _entries(root)
    folders: dict[str, PersonFolder] = {}
    for path in entries:
        if path.is_dir():
            folder = _person_folder(path)
            if folders.setdefault(folder.person.id, folder) is not folder:
                raise DoorfaceError(f"two folders in {root} spell the name {path.name!r}; merge or rename them")
        elif not path.exists():
            raise DoorfaceError(f"{path} is a link to something that is missing")
    if not folders:
        raise DoorfaceError(f"the people folder {root} is empty of people: make a folder in it for each person")
    for path in entries:
        if not path.is_dir() and (is_photo(path) or is_video(path)):
            log.warning("%s: left out, since it is in nobody's folder", path)
    return list(folders.values())


def _person_folder(path: Path) -> PersonFolder:
    try:
        person = Person(path.name, person_id(path.name))
    except UnicodeError as error:
        raise DoorfaceError(f"the name of the folder {path} is not UTF-8; rename it") from error
    media, others = sort_files(path)
    if not media:
        raise DoorfaceError(f"{path} holds no videos or photos of {path.name}")
    return PersonFolder(person, path, media, others)


def sort_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The videos and photos at any depth, and whatever else their owner might expect to be read."""
    if not folder.is_dir():
        raise DoorfaceError(f"{folder} does not exist or is not a folder")
    media, others = [], []
    for file in files_under(folder):
        # Reading a pipe or a device might never end.
        is_special = file.exists() and not file.is_file()
        if (is_photo(file) or is_video(file)) and not is_special:
            media.append(file)
        elif file.suffix.lower() not in SIDECAR_SUFFIXES:
            others.append(file)
    return media, others


def files_under(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    if folder.resolve() in above:
        return []
    above = (*above, folder.resolve())
    return [file for path in _entries(folder) for file in (files_under(path, above) if path.is_dir() else [path])]


def _entries(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.iterdir() if not path.name.startswith(".") and path.name.lower() not in LITTER
    )
