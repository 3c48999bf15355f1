"""Reads the layout of a people folder: PEOPLE/<name>/ holds a person's videos and photos."""

import hashlib
import logging
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from slugify import slugify

from doorface.errors import DoorfaceError
from doorface.events import Person

PHOTO_SUFFIXES = {
    ".avif",
    ".bmp",
    ".heic",
    ".heif",
    ".jfif",
    ".jpeg",
    ".jpg",
    ".pgm",
    ".png",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
}
VIDEO_SUFFIXES = {
    ".3gp",
    ".avi",
    ".h264",
    ".m2ts",
    ".m4v",
    ".mkv",
    ".mov",
    ".mp4",
    ".mpeg",
    ".mpg",
    ".mts",
    ".ts",
    ".webm",
    ".wmv",
}
# What file managers, archivers and NAS boxes leave behind, besides names that start with a dot.
LITTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin"}
MAX_SLUG = 40

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PersonFolder:
    person: Person
    path: Path
    files: list[Path]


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
    files = files_under(path)
    media = [file for file in files if is_photo(file) or is_video(file)]
    if not media:
        raise DoorfaceError(f"{path} holds no videos or photos of {path.name}")
    for file in sorted(set(files) - set(media)):
        log.warning("%s: left out, since it is not a known kind of video or photo", file)
    return PersonFolder(person, path, media)


def files_under(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    if folder.resolve() in above:
        return []
    above = (*above, folder.resolve())
    return [file for path in _entries(folder) for file in (files_under(path, above) if path.is_dir() else [path])]


def _entries(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.iterdir() if not path.name.startswith(".") and path.name.lower() not in LITTER
    )
