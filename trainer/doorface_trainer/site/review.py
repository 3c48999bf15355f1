"""Says who a pulled picture or group shows: a resident, a stranger or a new person. Each decision can be undone."""

import secrets
import shutil
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Literal

import msgspec

from doorface.errors import DoorfaceError
from doorface.vision.model.events import Person
from doorface_trainer.enrol.people import CONFIRMED, is_photo, is_video, keep_ids
from doorface_trainer.site.confirmed import read_confirmed
from doorface_trainer.site.folder import Site
from doorface_trainer.site.people import add_person, find_person, free_path
from doorface_trainer.site.pulled import items_in, refresh_contact_sheet
from doorface_trainer.site.removing import delete_person
from doorface_trainer.sync.grouping import SEEN_ONCE, UNCLEAR
from doorface_trainer.sync.local_files import make_private_folder, read_json, save_json
from doorface_trainer.sync.pull import UNGROUPED
from doorface_trainer.sync.revocations import changing_revocations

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


def confirm_resident(site: Site, paths: Iterable[Path], word: str) -> Decision:
    """Says "this is her". Enrolment then trusts the pictures even where they do not match her others."""
    with site.editing():
        person = find_person(site, word).person
        keep_ids(site.people)
        return _decide(site, _files(site, paths), "resident", person)


def mark_stranger(site: Site, paths: Iterable[Path]) -> Decision:
    """Says "that is not me", or anyone else who lives here."""
    with site.editing():
        return _decide(site, _files(site, paths), "stranger", None)


def add_new_person(site: Site, paths: Iterable[Path], name: str) -> Decision:
    with site.editing():
        files = _files(site, paths)
        return _decide(site, files, "new", add_person(site, name).person)


def decisions(site: Site) -> list[Decision]:
    """Those that can be undone, the oldest first."""
    return read_json(site.records / _FILE, list[Decision], "delete it, which only gives up undoing") or []


def undo(site: Site, decision_id: str | None = None) -> Decision:
    """Puts a decision's files back; by default the last one's. The doors follow with the next rollout."""
    with site.editing():
        made = decisions(site)
        decision = next((each for each in reversed(made) if decision_id in (None, each.id)), None)
        if not decision:
            raise DoorfaceError("there is no such decision to undo" if decision_id else "there is no decision to undo")
        folder = _folder(site, decision.kind, decision.person)
        for name, origin in decision.files.items():
            if origin is None:
                (folder / name).unlink(missing_ok=True)
            elif (folder / name).exists():
                make_private_folder((site.pulled / origin).parent)
                shutil.move(folder / name, free_path(site.pulled / origin))
        if decision.kind == "new" and decision.person:
            _drop_if_empty(site, decision.person)
        save_json(site.records / _FILE, [each for each in made if each is not decision])
        refresh_contact_sheet(site)
    return decision


def _decide(site: Site, files: list[Path], kind: Kind, person: Person | None) -> Decision:
    """The decision is noted before any file moves, so that one which a crash cuts short can be undone too."""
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
    own = find_person(site, person.id).path
    return own / CONFIRMED if kind == "resident" else own


def _files(site: Site, paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the pictures and clips in it."""
    files = []
    for path in map(Path.resolve, paths):
        if any(path.is_relative_to(folder.resolve()) for folder in (site.people, site.strangers)):
            raise DoorfaceError(f"{path} is already enrolled or marked; undo that first, or move it by hand")
        if path.is_dir() and path.name in (UNGROUPED, SEEN_ONCE, UNCLEAR):
            raise DoorfaceError(f"{path} may show several people; name the pictures in it that you mean")
        found = [item.path for item in items_in(path)] if path.is_dir() else [path]
        if not found or not all(each.is_file() and (is_photo(each) or is_video(each)) for each in found):
            raise DoorfaceError(f"there is no picture or clip at {path}; it may have been reviewed already")
        files += found
    if not files:
        raise DoorfaceError("no picture was chosen")
    return list(dict.fromkeys(files))


def _drop_if_empty(site: Site, person: Person) -> None:
    """A door that already has the new person erases them with the next rollout."""
    folder = find_person(site, person.id)
    if folder.sources or folder.other_files:
        return
    hosts = site.hosts()
    with changing_revocations(hosts) as record:
        if person.id in record.people or any(person.id in each.residents for each in read_confirmed(site).values()):
            record.order_revocation(folder.person, hosts)
    delete_person(site, folder.person, keep_pulled=True)
