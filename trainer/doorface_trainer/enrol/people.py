"""Reads the layout of a people folder: PEOPLE/<name>/ holds a person's videos and photos."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from pathlib import Path

from slugify import slugify

from doorface.bundle.manifest import PERSON_ID
from doorface.bundle.rules import RULES_FILE, Rules, read_rules
from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.names import normal_name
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
CONFIRMED = "confirmed"
RECOVERED = "recovered.npz"
ID_FILE = ".id"


@dataclass(frozen=True)
class PersonFolder:
    person: Person
    path: Path
    files: list[Path]
    """The ordinary videos and photos."""
    other_files: Sequence[Path] = ()
    """Neither videos nor photos, nor litter."""
    confirmed: Sequence[Path] = ()
    """The videos and photos of which the household has said "this is her"."""
    recovered: Path | None = None

    @property
    def sources(self) -> list[Path]:
        """Every file that may give the person's face."""
        return [*filter(None, [self.recovered]), *self.files, *self.confirmed]

    @cached_property
    def rules(self) -> Rules:
        """The dates and hours in `person.toml`. Raises if that file is faulty."""
        return read_rules(self.path)

    @property
    def complaint(self) -> str | None:
        """What stops a build before any picture is read: a faulty `person.toml`, or nothing to enrol."""
        try:
            _ = self.rules
        except DoorfaceError as error:
            return str(error)
        return None if self.sources else f"{self.path} holds no videos or photos of {self.person.name}"


def is_recovered(path: Path) -> bool:
    return path.name == RECOVERED


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def person_id(name: str) -> str:
    """The id that follows from a folder's name. A hash keeps apart names that share a slug."""
    if re.fullmatch(f"[a-z0-9]{{1,{MAX_SLUG}}}", name):
        return name
    # macOS and Linux spell accents differently on disk.
    composed = unicodedata.normalize("NFC", name)
    slug = slugify(composed, separator="_", max_length=MAX_SLUG) or "person"
    return f"{slug}_{hashlib.sha256(composed.encode()).hexdigest()[:8]}"


def folder_name(name: str) -> str:
    """The name, less what would make it a path, a hidden folder or one that this system cannot have."""
    forbidden = r'[\0-\37/\\:*?"<>|]|\.$' if os.name == "nt" else r"[\0/]"
    safe = re.sub(rf"{forbidden}|^\.", "_", name)
    return f"_{safe}" if not safe or safe.lower() in LITTER else safe


def find_people(root: Path) -> list[PersonFolder]:
    """Everyone's folder, if there is anyone and no folder has a complaint."""
    folders = list_people(root)
    if not folders:
        raise DoorfaceError(f"the people folder {root} is empty of people: make a folder in it for each person")
    for folder in folders:
        if complaint := folder.complaint:
            raise DoorfaceError(complaint)
    return folders


def list_people(root: Path) -> list[PersonFolder]:
    """Everyone's folder, empty or not."""
    return [_person_folder(path, person) for path, person in _people_in(root).items()]


def loose_files(root: Path) -> list[Path]:
    """The videos and photos that lie beside the people's folders."""
    return [path for path in _entries(root) if not path.is_dir() and (is_photo(path) or is_video(path))]


def keep_ids(root: Path) -> None:
    """Writes each person's id into their folder, so that renaming the folder no longer changes it."""
    for path, person in _people_in(root).items():
        if not (path / ID_FILE).exists():
            write_id(path, person.id)


def write_id(folder: Path, kept_id: str) -> None:
    with replacing(folder / ID_FILE) as draft:
        draft.write_text(f"{kept_id}\n", encoding="utf-8")


def _people_in(root: Path) -> dict[Path, Person]:
    if not root.is_dir():
        raise DoorfaceError(f"the people folder {root} does not exist or is not a folder")
    entries = _entries(root)
    if missing := [path for path in entries if not path.exists()]:
        raise DoorfaceError(f"{missing[0]} is a link to something that is missing")
    kept = {path: _kept_id(path) for path in entries if path.is_dir()}
    by_name: dict[str, Path] = {}
    by_id: dict[str, Path] = {}
    people = {}
    for path, kept_id in kept.items():
        person = Person(_name_of(path), kept_id or _free_id(path.name, kept.values()))
        if by_name.setdefault(person.name, path) != path:
            raise DoorfaceError(f"two folders in {root} spell the name {person.name!r}; merge or rename them")
        if by_id.setdefault(person.id, path) != path:
            raise DoorfaceError(
                f"{by_id[person.id]} and {path} have the same id, as when one is a copy of the other;"
                f" delete the hidden file {ID_FILE} from the copy"
            )
        people[path] = person
    return people


def _name_of(folder: Path) -> str:
    try:
        folder.name.encode()
    except UnicodeError as error:
        raise DoorfaceError(f"the name of the folder {folder} is not UTF-8; rename it") from error
    if not (name := normal_name(folder.name)):
        raise DoorfaceError(f"the name of the folder '{folder}' is blank; rename it")
    return name


def _kept_id(folder: Path) -> str | None:
    if not (folder / ID_FILE).is_file():
        return None
    kept_id = (folder / ID_FILE).read_text(encoding="utf-8-sig", errors="replace").strip()
    if not PERSON_ID.fullmatch(kept_id):
        raise DoorfaceError(f"{folder / ID_FILE} must hold an id of 1 to 64 ASCII letters, digits, '_' or '-'")
    return kept_id


def _free_id(name: str, taken: Collection[str | None]) -> str:
    """The name's own id, numbered if someone who had the name before has kept it."""
    own = person_id(name)
    return next(each for each in chain([own], (f"{own}-{number}" for number in count(2))) if each not in taken)


def _person_folder(path: Path, person: Person) -> PersonFolder:
    media, others = sort_files(path)
    recovered = path / RECOVERED if path / RECOVERED in others else None
    others = [file for file in others if file != recovered and not (file.parent == path and _is_rules(file))]
    confirmed = [file for file in media if file.relative_to(path).parts[0].casefold() == CONFIRMED]
    ordinary = sorted(set(media) - set(confirmed))
    # With nothing else to go by, the confirmed files are simply the person's files.
    if not ordinary and not recovered:
        return PersonFolder(person, path, confirmed, others)
    return PersonFolder(person, path, ordinary, others, confirmed, recovered)


def _is_rules(file: Path) -> bool:
    return file.name.lower().startswith(RULES_FILE) and file.suffix.lower() in (".toml", ".txt")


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
