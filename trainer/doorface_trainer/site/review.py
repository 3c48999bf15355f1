"""Says who a pulled picture or group shows: a resident, a stranger or a new person. Each decision can be undone."""

import secrets
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from doorface.access.entries import Removed
from doorface.access.log import Log
from doorface.errors import DoorfaceError
from doorface.store.erasing import tagged_id
from doorface.store.history.amendments import Amendments
from doorface.vision.model.events import Person
from doorface_trainer.enrol.people import CHOSEN_FILE, CONFIRMED, files_under, is_photo, is_video
from doorface_trainer.site.folder import Site
from doorface_trainer.site.history import site_history
from doorface_trainer.site.local_files import free_path, make_private_folder, read_json, save, save_json
from doorface_trainer.site.members import Member
from doorface_trainer.site.people import add_person, member_with_folder
from doorface_trainer.site.pulled import MIXED, items_in, refresh_contact_sheet

MAX_DECISIONS = 500
_FILE = "decisions.json"

Kind = Literal["resident", "stranger", "new"]


class Decision(msgspec.Struct, frozen=True):
    id: str
    time: datetime
    kind: Kind
    person: Person | None
    files: dict[str, str | None]
    """By name in the folder that they went to: where in `pulled` each came from, or None if it is a copy."""
    is_first: bool = False
    """The decision that added the person has been undone, and this one keeps them in the site."""


def confirm_resident(site: Site, paths: Iterable[Path], person: Person) -> Decision:
    """Says "this is her". Enrolment then trusts the pictures even where they do not match her others."""
    with site.editing():
        return _decide(site, _files(site, paths), "resident", person)


def mark_stranger(site: Site, paths: Iterable[Path]) -> Decision:
    """Says "that is not me", or anyone else who lives here."""
    with site.editing():
        return _decide(site, _files(site, paths), "stranger", None)


def add_new_person(site: Site, paths: Iterable[Path], name: str) -> Decision:
    with site.editing():
        files = _files(site, paths)
        return _decide(site, files, "new", add_person(site, name))


def choose_face(site: Site, person_id: str, fingerprint: str, confirmed: Iterable[Path] = ()) -> None:
    """Says which face in a person's folder is theirs. `confirmed` are files in it that show them too, less usually."""
    with site.editing():
        folder = member_with_folder(site, person_id).folder
        for file in set(folder.files).intersection(folder.path / each for each in confirmed):
            make_private_folder(folder.path / CONFIRMED)
            shutil.move(file, free_path(folder.path / CONFIRMED / file.name))
        save(folder.path / CHOSEN_FILE, f"{fingerprint}\n".encode())


def decisions(site: Site) -> list[Decision]:
    """Those that can be undone, the oldest first."""
    return read_json(site.records / _FILE, list[Decision], "delete it, which only gives up undoing") or []


def filed_pictures(site: Site, members: Sequence[Member]) -> dict[Path, str | None]:
    """The doors' pictures that are in a person's folder, with that id, or among the strangers, with None."""
    found: dict[Path, str | None] = {file: each.person.id for each in members for file in each.folder.sources}
    found |= dict.fromkeys(files_under(site.strangers) if site.strangers.is_dir() else ())
    return {file: key for file, key in found.items() if "@" in file.name}


def readable_decisions(site: Site) -> list[Decision]:
    """Empty if their file is damaged. Review reports that, and it must not hide the visits."""
    with suppress(DoorfaceError):
        return decisions(site)
    return []


def corrections(site: Site, members: Sequence[Member], made: Sequence[Decision] | None = None) -> dict[str, str | None]:
    """By the name of a door's picture, the id of the person whom it was filed under, or None for a stranger.

    A decision stands although its picture has been deleted, and a picture that was moved by hand needs none.
    `made` is for a caller that has read the decisions already.
    """
    found: dict[str, str | None] = {}
    ids = {None, *(each.person.id for each in members)}
    for each in readable_decisions(site) if made is None else made:
        if (key := each.person.id if each.person else None) in ids:
            found |= dict.fromkeys(each.files, key)
    found |= {file.name: key for file, key in filed_pictures(site, members).items()}
    return {name: key for name, key in found.items() if "@" in name}


def amendments(site: Site, members: Sequence[Member], made: Sequence[Decision] | None = None) -> Amendments:
    present = [*site.log.read().people(), *(each.person for each in members)]
    with site_history(site) as history:
        return Amendments.of(history, present, corrections(site, members, made))


def undo(site: Site, decision_id: str | None = None) -> tuple[Decision, int]:
    """Puts a decision's files back, by default the last one's, and counts those that have been deleted since.

    The caller then follows the log.
    """
    with site.editing():
        made = decisions(site)
        decision = next((each for each in reversed(made) if decision_id in (None, each.id)), None)
        if not decision:
            raise DoorfaceError("there is no such decision to undo" if decision_id else "there is no decision to undo")
        folder = _folder(site, decision.kind, decision.person)
        deleted = sum(not (folder / name).exists() for name in decision.files)
        for name, origin in decision.files.items():
            if origin is None:
                (folder / name).unlink(missing_ok=True)
            elif (folder / name).exists():
                make_private_folder((site.pulled / origin).parent)
                shutil.move(folder / name, free_path(site.pulled / origin))
        left = [each for each in made if each is not decision]
        if (decision.kind == "new" or decision.is_first) and decision.person:
            left = _hand_on_or_remove(site, decision.person, left)
        save_json(site.records / _FILE, left)
        refresh_contact_sheet(site)
    return decision, deleted


def forget_decisions(site: Site, log: Log) -> None:
    """Gives up undoing those that name someone who has been removed, or a picture that a door took for them."""

    def names_removed(decision: Decision) -> bool:
        ids = [decision.person and decision.person.id, *(tagged_id(Path(name)) for name in decision.files)]
        return any(isinstance(key, str) and log.is_removed(key) for key in ids)

    try:
        if made := decisions(site):
            save_json(site.records / _FILE, [each for each in made if not names_removed(each)])
    except DoorfaceError:
        (site.records / _FILE).unlink()


def _decide(site: Site, files: list[Path], kind: Kind, person: Person | None) -> Decision:
    """Moves the files. The decision is saved first, so that it can be undone even after a crash."""
    folder, pulled = _folder(site, kind, person), site.pulled.resolve()
    targets: dict[Path, Path] = {}
    for file in files:
        targets[free_path(folder / file.name, targets)] = file
    origins = {
        target.name: file.relative_to(pulled).as_posix() if file.is_relative_to(pulled) else None
        for target, file in targets.items()
    }
    decision = Decision(secrets.token_hex(3), datetime.now(timezone.utc), kind, person, origins)
    save_json(site.records / _FILE, [*decisions(site), decision][-MAX_DECISIONS:])
    make_private_folder(folder)
    for target, file in targets.items():
        if origins[target.name] is None:
            shutil.copy(file, target)
        else:
            shutil.move(file, target)
            with suppress(OSError):
                file.parent.rmdir()
    refresh_contact_sheet(site)
    return decision


def _folder(site: Site, kind: Kind, person: Person | None) -> Path:
    if not person:
        return site.strangers
    own = member_with_folder(site, person.id).folder.path
    return own / CONFIRMED if kind == "resident" else own


def _files(site: Site, paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the pictures and clips in it."""
    files = []
    for path in map(Path.resolve, paths):
        if any(path.is_relative_to(folder.resolve()) for folder in (site.people, site.strangers)):
            raise DoorfaceError(f"{path} is already enrolled or marked; undo that first, or move it by hand")
        if path.is_dir() and path.name in MIXED:
            raise DoorfaceError(f"{path} may show several people; name the pictures in it that you mean")
        found = [item.path for item in items_in(path)] if path.is_dir() else [path]
        if not found or not all(each.is_file() and (is_photo(each) or is_video(each)) for each in found):
            raise DoorfaceError(f"there is no picture or clip at {path}; it may have been reviewed already")
        files += found
    if not files:
        raise DoorfaceError("no picture was chosen")
    return list(dict.fromkeys(files))


def _hand_on_or_remove(site: Site, person: Person, left: list[Decision]) -> list[Decision]:
    """Removes a new person of whom nothing is left. If a later decision added to them, undoing that one does it."""
    folder = member_with_folder(site, person.id).folder
    if heir := next((each for each in left if each.person and each.person.id == person.id), None):
        return [replace(each, is_first=True) if each is heir else each for each in left]
    if not folder.sources and not folder.other_files:
        site.log.add([Removed(subject=person.id)])
    return left
