"""Reads the layout of a people folder: PEOPLE/<name>/ holds a person's videos and photos."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from pathlib import Path

from slugify import slugify

from doorface.bundle.manifest import PERSON_ID
from doorface.bundle.rules import Rules
from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.names import normal_name
from doorface.vision.model.events import Person
from doorface_trainer.enrol.rules_file import RULES_FILE, is_rules_file, read_rules, strays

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
NAME_FILE = ".name"
CHOSEN_FILE = ".chosen"
MAX_FILES_PER_FOLDER = 5000
MAX_FOLDER_NAME_BYTES = 200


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
    rules_files: Sequence[Path] = ()
    has_id: bool = True
    """Whether the id is kept in the folder. If not, it follows from the name."""

    @property
    def sources(self) -> list[Path]:
        """Every file that may give the person's face."""
        return [*filter(None, [self.recovered]), *self.files, *self.confirmed]

    @property
    def chosen_face(self) -> str | None:
        """The `Appearance.fingerprint` of the face that the owner has picked, if the folder shows two."""
        with suppress(OSError, ValueError):
            return (self.path / CHOSEN_FILE).read_text("utf-8-sig").strip()
        return None

    @property
    def is_too_large(self) -> bool:
        return len(self.sources) > MAX_FILES_PER_FOLDER

    @cached_property
    def rules(self) -> Rules:
        """The dates and hours in `person.toml`. Raises if that file is faulty, or if another may be meant."""
        if len(self.rules_files) > 1:
            first, second = self.rules_files[:2]
            raise DoorfaceError(f"{self.path} has both {first.name} and {second.name}; keep one")
        for stray in strays(self.other_files, bool(self.rules_files)):
            raise DoorfaceError(f"{stray} may hold dates or hours; make it {self.path / RULES_FILE}, or delete it")
        return read_rules(next(iter(self.rules_files), None))

    @property
    def blank_rules(self) -> str | None:
        """The complaint about a `person.toml` that says nothing, as after a crash or a failed copy."""
        if not self.rules and self.rules_files:
            return f"{self.rules_files[0]} gives no dates or hours; fill it in, or delete it to allow any time"
        return None

    @property
    def complaint(self) -> str | None:
        """Why the person cannot be enrolled, as far as is known before any picture is read."""
        try:
            _ = self.rules
        except DoorfaceError as error:
            return str(error)
        if self.is_too_large:
            return f"{self.path} holds more than the limit of {MAX_FILES_PER_FOLDER} videos and photos"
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
    """The name, less what would make it a path, a hidden folder or one that some system cannot have."""
    short = name.encode(errors="replace")[:MAX_FOLDER_NAME_BYTES].decode(errors="ignore").strip()
    safe = re.sub(r'[\0-\37/\\:*?"<>|]|\.$|^\.', "_", short)
    is_reserved = safe.lower() in LITTER or re.fullmatch(r"con|prn|aux|nul|(com|lpt)[0-9]", safe.lower())
    return f"_{safe}" if not safe or is_reserved else safe


def find_people(root: Path) -> list[PersonFolder]:
    """Everyone's folder, if there is anyone and nothing is wrong with any folder."""
    folders, faults = scan_people(root)
    for fault in (*faults.values(), *ownerless_rules(root)):
        raise DoorfaceError(fault)
    if not folders:
        raise DoorfaceError(f"the people folder {root} is empty of people: make a folder in it for each person")
    for folder in folders:
        if complaint := folder.complaint or folder.blank_rules:
            raise DoorfaceError(complaint)
    return folders


def scan_people(root: Path) -> tuple[list[PersonFolder], dict[Path, str]]:
    """Everyone's folder, empty or not; and what is wrong with each folder that cannot be taken for a person's."""
    if not root.is_dir():
        raise DoorfaceError(f"the people folder {root} does not exist or is not a folder")
    faults = {path: f"{path} is a link to something that is missing" for path in _entries(root) if not path.exists()}
    kept: dict[Path, tuple[str, str | None]] = {}
    for path in filter(Path.is_dir, _entries(root)):
        try:
            kept[path] = _name_of(path), kept_id(path)
        except DoorfaceError as error:
            faults[path] = str(error)
    taken = {key for _, key in kept.values()}
    by_name: dict[str, Path] = {}
    by_id: dict[str, Path] = {}
    folders = []
    for path in sorted(kept, key=lambda path: (not kept[path][1], original_first(path))):
        name, key = kept[path]
        person = Person(name, key or _free_id(_written_name(path) or path.name, taken))
        if by_id.setdefault(person.id, path) != path:
            faults[path] = (
                f"{by_id[person.id]} and {path} have the same id, as when one is a copy of the other;"
                f" delete the copy or, if it is someone else, its hidden file {ID_FILE}"
            )
        elif by_name.setdefault(name, path) != path and not (key and _written_name(path)):
            faults[path] = f"two folders in {root} spell the name {name!r}; merge or rename them"
        else:
            folders.append(_person_folder(path, person, bool(key)))
    return sorted(folders, key=lambda folder: folder.path), faults


def original_first(folder: Path) -> tuple[bool, int]:
    """Sorts a person's folder before its copies, whose names have something added."""
    return not _written_name(folder), len(folder.name)


def ownerless_rules(root: Path) -> list[str]:
    """A complaint for each file of dates or hours that lies beside the people's folders, or beside `root`."""
    beside = [path for path in _entries(root) if not (path.is_dir() or is_photo(path) or is_video(path))]
    found = [*strays(beside, False), *filter(is_rules_file, root.absolute().parent.glob("[pP]*"))]
    return [f"{path} may hold dates or hours; move it into its person's folder as {RULES_FILE}" for path in found]


def loose_files(root: Path) -> list[Path]:
    """The videos and photos that lie beside the people's folders."""
    return [path for path in _entries(root) if not path.is_dir() and (is_photo(path) or is_video(path))]


def write_id(folder: Path, key: str) -> None:
    with replacing(folder / ID_FILE) as draft:
        draft.write_text(f"{key}\n", encoding="utf-8")


def write_name(folder: Path, name: str, folder_will_be: str) -> None:
    """Keeps a person's name beside their folder's. Renaming the folder by hand then gives them that name instead."""
    if folder_will_be != folder.name or _written_name(folder) != name:
        with replacing(folder / NAME_FILE) as draft:
            draft.write_text(f"{folder_will_be}\n{name}\n", encoding="utf-8")


def _written_name(folder: Path) -> str | None:
    with suppress(OSError, ValueError):
        spelling, name = (folder / NAME_FILE).read_text("utf-8-sig").splitlines()
        return name if normal_name(spelling) == normal_name(folder.name) else None
    return None


def _name_of(folder: Path) -> str:
    try:
        folder.name.encode()
    except UnicodeError as error:
        raise DoorfaceError(f"the name of the folder {folder} is not UTF-8; rename it") from error
    if not (name := normal_name(_written_name(folder) or folder.name)):
        raise DoorfaceError(f"the name of the folder '{folder}' is blank; rename it")
    return name


def kept_id(folder: Path) -> str | None:
    if not (folder / ID_FILE).is_file():
        return None
    key = (folder / ID_FILE).read_text(encoding="utf-8-sig", errors="replace").strip()
    if not PERSON_ID.fullmatch(key):
        raise DoorfaceError(f"{folder / ID_FILE} must hold an id of 1 to 64 ASCII letters, digits, '_' or '-'")
    return key


def _free_id(name: str, taken: Collection[str | None]) -> str:
    """The name's own id, numbered if someone who had the name before has kept it."""
    own = person_id(name)
    return next(each for each in chain([own], (f"{own}-{number}" for number in count(2))) if each not in taken)


def _person_folder(path: Path, person: Person, has_id: bool) -> PersonFolder:
    media, others = sort_files(path)
    recovered = path / RECOVERED if path / RECOVERED in others else None
    rules_files = [file for file in others if file.parent == path and is_rules_file(file)]
    others = [file for file in others if file != recovered and file not in rules_files]
    confirmed = [file for file in media if file.relative_to(path).parts[0].casefold() == CONFIRMED]
    ordinary = sorted(set(media) - set(confirmed))
    # With nothing else to go by, the confirmed files are simply the person's files.
    if not ordinary and not recovered:
        ordinary, confirmed = confirmed, []
    return PersonFolder(person, path, ordinary, others, confirmed, recovered, rules_files, has_id)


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
