"""Edits to the site's people: their folders, names, files, dates and hours."""

import shutil
from pathlib import Path, PureWindowsPath
from typing import IO

import tomlkit

from doorface.bundle.manifest import MAX_PEOPLE
from doorface.bundle.rules import Rules
from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.names import name_key, normal_name, printable
from doorface.files.text_files import read_toml
from doorface.vision.model.events import Person
from doorface_trainer.enrol.people import folder_name, is_photo, is_video, write_id, write_name
from doorface_trainer.enrol.rules_file import RULES_FILE, checked
from doorface_trainer.site.folder import Site
from doorface_trainer.site.local_files import NOT_PORTABLE, free_path, make_private_folder, save
from doorface_trainer.site.members import Member, new_id, read_people
from doorface_trainer.site.recorded import PersonRecord, save_person_record
from doorface_trainer.site.toml_files import editing_toml, set_values

MAX_NAME_CHARS = 200
MAX_FILE_NAME_CHARS = 50


def add_person(site: Site, name: str) -> Person:
    """Makes an empty folder."""
    with site.editing():
        name = free_name(site, name)
        if len(read_people(site).members) >= MAX_PEOPLE:
            raise DoorfaceError(f"a site holds at most {MAX_PEOPLE} people")
        make_folder(site, person := Person(name, new_id(name)))
        return person


def make_folder(site: Site, person: Person, rules: Rules | None = None) -> Path:
    """With `rules`, for someone whom the log has. It is completed aside, so that no guest is left without dates."""
    make_private_folder(site.people)
    target = free_path(site.people / folder_name(person.name), is_folder=True)
    with site.scratch() as aside:
        make_private_folder(draft := Path(aside, "person"))
        write_id(draft, person.id)
        write_name(draft, person.name, target.name)
        if rules is not None:
            write_rules(draft / RULES_FILE, rules)
            save_person_record(draft, PersonRecord(person.id, person.name, rules))
        shutil.move(draft, target)
    return target


def member_with_folder(site: Site, person_id: str) -> Member:
    """Makes the folder, for someone whom only the log has, and writes the id into one that has none."""
    with site.editing():
        log = site.log.read()
        member = read_people(site, log).with_id(person_id)
        if member and member.has_folder:
            if not member.folder.has_id:
                write_id(member.folder.path, person_id)
            return member
        if not member:
            raise DoorfaceError("that person has been removed or revoked, and has no folder")
        make_folder(site, member.person, member.rules)
        return member_with_folder(site, person_id)


def add_file(site: Site, person_id: str, file_name: str, content: IO[bytes]) -> Path:
    """Saves a photo or video in a person's folder, under a name that is safe and free. The next build reads it."""
    name = _safe_file_name(file_name)
    member_with_folder(site, person_id)
    # A long upload must not hold the lock, and the person may be renamed meanwhile.
    with site.scratch() as folder:
        with replacing(Path(folder, name)) as draft, draft.open("wb") as file:
            shutil.copyfileobj(content, file)
        with site.editing():
            target = free_path(member_with_folder(site, person_id).folder.path / name)
            return Path(shutil.move(Path(folder, name), target))


def delete_file(site: Site, person_id: str, file: Path) -> None:
    """`file` is one of the person's `sources`, whole or relative to their folder."""
    with site.editing():
        folder = member_with_folder(site, person_id).folder
        if folder.path / file not in folder.sources:
            raise DoorfaceError(f"{folder.person.name} has no file {file}")
        (folder.path / file).unlink()


def set_rules(site: Site, person_id: str, rules: Rules) -> None:
    """Sets a person's dates and hours. New dates bring an erased guest back with the next rollout."""
    with site.editing():
        write_rules(rules_path(member_with_folder(site, person_id)), checked(rules))


def rules_path(member: Member) -> Path:
    return next(iter(member.folder.rules_files), member.folder.path / RULES_FILE)


def write_rules(path: Path, rules: Rules, remark: str | None = None) -> None:
    """Keeps the comments of a sound file. Empty rules remove it."""
    if not rules:
        path.unlink(missing_ok=True)
        return
    try:
        is_sound = read_toml(path, "the file").keys() <= {"from", "until", "hours"}
    except DoorfaceError:
        is_sound = False
    if not is_sound:
        save(path, rules.to_toml().encode())
    with editing_toml(path) as document:
        set_values(document, dict.fromkeys(("from", "until", "hours")) | tomlkit.parse(rules.to_toml()).unwrap())
        if remark:
            document.add(tomlkit.comment(remark))


def rename_folder(folder: Path, name: str) -> Path:
    target = folder.with_name(folder_name(name))
    if target.exists() and not target.samefile(folder):
        target = free_path(target, is_folder=True)
    write_name(folder, name, target.name)
    return folder.rename(target)


def free_name(site: Site, name: str, own_id: str | None = None) -> str:
    name = normal_name(name)
    if not name or len(name) > MAX_NAME_CHARS or printable(name) != name:
        raise DoorfaceError(f"a name must be one line of up to {MAX_NAME_CHARS} characters")
    for other in (each.person for each in read_people(site).members if each.person.id != own_id):
        if name_key(other.name) == name_key(name):
            raise DoorfaceError(f"the site already has someone called {other.name}")
    return name


def _safe_file_name(file_name: str) -> str:
    """A safe name for an upload. A browser may send any text, such as a whole Windows path."""
    given = Path(NOT_PORTABLE.sub("_", PureWindowsPath(file_name).name))
    if not (is_photo(given) or is_video(given)):
        raise DoorfaceError(f"{printable(given.name)[:80]} is not a photo or a video")
    stem = "".join(filter(str.isprintable, given.stem)).lstrip(". ")[:MAX_FILE_NAME_CHARS]
    return f"{stem or 'file'}{given.suffix}"
