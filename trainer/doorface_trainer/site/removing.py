"""Removes a person from the doors and from the site folder, and tells which doors have confirmed it."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from doorface.bundle.archive import Archive
from doorface.errors import DoorfaceError
from doorface.names import name_key
from doorface.vision.model.events import Person
from doorface_trainer.enrol.cache import default_folder, forget_removed_files
from doorface_trainer.site.doors import relist
from doorface_trainer.site.folder import Site
from doorface_trainer.site.people import Member, find_person, members, person_folders
from doorface_trainer.site.pulled import pulled_groups, refresh_contact_sheet
from doorface_trainer.sync.remote import Progress, quiet
from doorface_trainer.sync.removal import Removal, revoke
from doorface_trainer.sync.revocations import RevocationState, read_revocations


@dataclass(frozen=True)
class Revoked:
    person: Person
    is_everywhere: bool
    confirmed: list[str]
    """The doors that have said that they erased the person."""
    waiting: list[str]
    """The doors that have not. They may still name the person, unless the broker has suspended them."""


def revoked_people(site: Site) -> list[Revoked]:
    hosts, found = site.hosts(), []
    for key, entry in read_revocations(hosts).people.items():
        if entry.is_in_force:
            doors = [door.name for door in hosts.listed]
            confirmed = [
                door for door in doors if entry.doors.get(door) in (RevocationState.REVOKED, RevocationState.REPORTED)
            ]
            waiting = [door for door in doors if entry.is_ordered_at(door) and door not in confirmed]
            found.append(Revoked(Person(entry.name, key), entry.everywhere, confirmed, waiting))
    return found


def remove_person(site: Site, word: str, progress: Progress = quiet) -> Removal:
    """Revokes them at every door, and then deletes their folder and all else here that shows their face.

    It does not wait for a build or a rollout. A door that is away is told by the next rollout.
    """
    person = find_person(site, word).person
    removal = revoke(person, site.hosts(), last_bundle(site), progress=progress)
    if removal.unrecorded:
        raise DoorfaceError(f"the doors were told, but the folder of {person.name} is kept: {removal.unrecorded}")
    delete_person(site, person)
    return removal


def delete_person(site: Site, person: Person, keep_pulled: bool = False) -> None:
    """Deletes from the site folder alone. Their own folder goes last, so that the removal can be repeated."""
    with site.editing():
        relist(site, person, None)
        for path in (site.bundle, site.report, site.draft_bundle):
            path.unlink(missing_ok=True)
        for group in [] if keep_pulled else pulled_groups(site):
            is_their_clips = group.recorded_as and name_key(group.recorded_as) in (name_key(person.name), person.id)
            for item in group.items:
                if is_their_clips or item.person_id == person.id:
                    item.path.unlink(missing_ok=True)
            with suppress(OSError):
                group.folder.rmdir()
        refresh_contact_sheet(site)
        for folder in person_folders(site):
            if folder.person.id == person.id:
                _delete_folder(folder.path)
    forget_removed_files(default_folder())


def expired_guests(site: Site) -> list[Member]:
    """Those whose dates have run out, and who have not been erased from the doors."""
    return [member for member in members(site) if member.has_expired and not member.is_revoked]


def erase_guest(site: Site, word: str, progress: Progress = quiet) -> Removal:
    """Erases them from every door. Their folder stays, so that new dates are all that their return takes."""
    return revoke(find_person(site, word).person, site.hosts(), last_bundle(site), True, progress)


def last_bundle(site: Site) -> Archive | None:
    with suppress(DoorfaceError):
        return Archive.open(site.bundle)
    return None


def _delete_folder(folder: Path) -> None:
    """A link is removed, and what it points to is left: that may be a photo library."""
    if folder.is_symlink():
        folder.unlink()
    else:
        shutil.rmtree(folder)
