"""The site's people: their folders, files, dates and hours."""

import shutil
from collections.abc import Container
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, count
from pathlib import Path, PureWindowsPath
from typing import IO

import tomlkit

from doorface.bundle.manifest import MAX_PEOPLE, is_called, names
from doorface.bundle.rules import RULES_FILE, Rules, read_rules, write_rules
from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.names import name_key, normal_name, printable
from doorface.vision.model.events import Person
from doorface_trainer.enrol.people import PersonFolder, folder_name, is_photo, is_video, keep_ids, list_people, write_id
from doorface_trainer.site.doors import relist
from doorface_trainer.site.folder import Site
from doorface_trainer.site.toml_files import editing_toml, set_values
from doorface_trainer.sync.local_files import NOT_PORTABLE, make_private_folder
from doorface_trainer.sync.revocations import RevocationState, changing_revocations, read_revocations

MAX_NAME_BYTES = 200
MAX_FILE_NAME_CHARS = 50


@dataclass(frozen=True)
class Member:
    folder: PersonFolder
    rules: Rules
    rules_problem: str | None = None
    """Why `person.toml` cannot be read. It stops a build."""
    is_revoked: bool = False
    """At every door, though the folder is still here."""
    is_erased_guest: bool = False
    """Revoked because their dates ran out. New dates bring them back."""

    @property
    def person(self) -> Person:
        return self.folder.person

    @property
    def has_expired(self) -> bool:
        """By the workstation's clock."""
        return self.rules.has_expired(datetime.now())

    @property
    def is_returning(self) -> bool:
        return self.is_erased_guest and not self.has_expired and not self.rules_problem


def members(site: Site) -> list[Member]:
    revoked = {key: entry for key, entry in read_revocations(site.hosts()).people.items() if entry.everywhere}

    def member(folder: PersonFolder) -> Member:
        try:
            rules, problem = read_rules(folder.path), None
        except DoorfaceError as error:
            rules, problem = Rules(), str(error)
        entry = revoked.get(folder.person.id)
        return Member(folder, rules, problem, bool(entry), bool(entry and entry.is_expired_guest))

    return [member(folder) for folder in person_folders(site)]


def person_folders(site: Site) -> list[PersonFolder]:
    return list_people(site.people) if site.people.exists() else []


def find_person(site: Site, word: str) -> PersonFolder:
    """By id or name."""
    folders = person_folders(site)
    if found := [folder for folder in folders if is_called(folder.person, word)]:
        return min(found, key=lambda folder: folder.person.id != word)
    raise DoorfaceError(f"the site has nobody called {word!r}; it has {names(each.person for each in folders)}")


def add_person(site: Site, name: str) -> PersonFolder:
    """Makes an empty folder. Someone of that name who was removed is reinstated by the next rollout."""
    with site.editing():
        name, hosts, others = _free_name(site, name), site.hosts(), person_folders(site)
        if len(others) >= MAX_PEOPLE:
            raise DoorfaceError(f"a site holds at most {MAX_PEOPLE} people")
        make_private_folder(site.people / name)
        with changing_revocations(hosts) as record:
            taken = {each.person.id for each in others}
            gone = {key: entry for key, entry in record.people.items() if key not in taken}
            # This may be another person of that name, so a door that still holds the old face must keep it barred.
            erased = [key for key, entry in gone.items() if RevocationState.REVOKING not in entry.doors.values()]
            if key := next((key for key in erased if name_key(gone[key].name) == name_key(name)), None):
                write_id(site.people / name, key)
                record.order_reinstatement(Person(name, key), hosts)
            else:
                # The id that follows from the name may be that of someone who was renamed, and then removed.
                own = next(each.person.id for each in person_folders(site) if each.path.name == name)
                ids = chain([own], (f"{own}-{number}" for number in count(2)))
                write_id(site.people / name, next(each for each in ids if each not in taken and each not in gone))
        return next(each for each in person_folders(site) if each.path.name == name)


def add_file(site: Site, word: str, file_name: str, content: IO[bytes]) -> Path:
    """Saves a photo or video in a person's folder, under a name that is safe and free. The next build reads it."""
    name = _safe_file_name(file_name)
    find_person(site, word)
    # A long upload must not hold the lock, and the person may be renamed meanwhile.
    with site.scratch() as folder:
        with replacing(Path(folder, name)) as draft, draft.open("wb") as file:
            shutil.copyfileobj(content, file)
        with site.editing():
            return Path(shutil.move(Path(folder, name), free_path(find_person(site, word).path / name)))


def delete_file(site: Site, word: str, file: Path) -> None:
    """`file` is one of the person's `sources`, whole or relative to their folder."""
    with site.editing():
        folder = find_person(site, word)
        if folder.path / file not in folder.sources:
            raise DoorfaceError(f"{folder.person.name} has no file {file}")
        (folder.path / file).unlink()


def set_rules(site: Site, word: str, rules: Rules) -> None:
    """Sets a person's dates and hours. New dates bring an erased guest back with the next rollout."""
    with site.editing():
        folder = find_person(site, word).path
        try:
            has_sound_file = (folder / RULES_FILE).exists() and read_rules(folder) is not None
        except DoorfaceError:
            has_sound_file = False
        if not has_sound_file:
            write_rules(folder, rules)
            return
        with editing_toml(folder / RULES_FILE) as document:
            set_values(document, dict.fromkeys(("from", "until", "hours")) | tomlkit.parse(rules.to_toml()).unwrap())


def rename_person(site: Site, word: str, name: str) -> Person:
    """They keep their id, and with it their visits, revocations and entities in the hub."""
    with site.editing():
        folder, hosts = find_person(site, word), site.hosts()
        person, name = folder.person, _free_name(site, name, folder.person)
        # A door erases the clips that bear a revoked name.
        for key, entry in read_revocations(hosts).people.items():
            if key != person.id and entry.is_in_force and name_key(entry.name) == name_key(name):
                raise DoorfaceError(f"{name} is the name of someone who is revoked; choose another, or reinstate them")
        keep_ids(site.people)
        # The doors' lists name them by id meanwhile, so that a crash at any point leaves the site consistent.
        relist(site, person, person.id)
        folder.path.rename(site.people / name)
        relist(site, Person(name, person.id), name)
        with changing_revocations(hosts) as record:
            if person.id in record.people:
                record.people[person.id].name = name
    return Person(name, person.id)


def free_path(wanted: Path, taken: Container[Path] = ()) -> Path:
    """The path itself, or else the same with a number."""
    choices = chain([wanted], (wanted.with_stem(f"{wanted.stem}-{number}") for number in count(2)))
    return next(path for path in choices if not path.exists() and path not in taken)


def _free_name(site: Site, name: str, own: Person | None = None) -> str:
    """A name that works as a folder on every system, since the site may be handed over."""
    name = normal_name(name)
    if not name or len(name.encode(errors="replace")) > MAX_NAME_BYTES or printable(name) != name:
        raise DoorfaceError(f"a name must be one line of 1 to {MAX_NAME_BYTES} bytes")
    if folder_name(name) != name or NOT_PORTABLE.search(name) or "\\" in name or name.endswith("."):
        raise DoorfaceError("a name is also a folder's: it cannot begin or end with a dot, or hold / \\ : * ? \" < > |")
    for other in (folder.person for folder in person_folders(site) if folder.person != own):
        if name_key(other.name) == name_key(name):
            raise DoorfaceError(f"the site already has someone called {other.name}")
        if other.id == name:
            raise DoorfaceError(f"{name} is still the id of {other.name}; choose another spelling")
    if not own and (site.people / name).exists():
        raise DoorfaceError(f"{site.people / name} is in the way")
    return name


def _safe_file_name(file_name: str) -> str:
    """A browser may send any text, such as a whole Windows path."""
    given = Path(NOT_PORTABLE.sub("_", PureWindowsPath(file_name).name))
    if not (is_photo(given) or is_video(given)):
        raise DoorfaceError(f"{printable(given.name)[:80]} is not a photo or a video")
    stem = "".join(filter(str.isprintable, given.stem)).lstrip(". ")[:MAX_FILE_NAME_CHARS]
    return f"{stem or 'file'}{given.suffix}"
