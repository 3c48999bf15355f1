"""The pictures and clips that have been pulled from the doors and wait for review."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.store.sightings import Sighting
from doorface.vision.model.events import Person
from doorface.vision.model.profile import Profile
from doorface_trainer.enrol.people import is_photo, is_video
from doorface_trainer.site.folder import Site
from doorface_trainer.site.people import person_folders
from doorface_trainer.sync.grouping import CONTACT_SHEET, group_pictures, write_contact_sheet
from doorface_trainer.sync.hosts import Door, Hosts
from doorface_trainer.sync.local_files import locked
from doorface_trainer.sync.outcomes import DoorResult, outcomes
from doorface_trainer.sync.pull import CLIPS, LEDGERS, UNGROUPED, fetch
from doorface_trainer.sync.remote import Progress, at_each, quiet
from doorface_trainer.sync.survey import survey


@dataclass(frozen=True)
class Item:
    path: Path
    door: str | None = None
    time: datetime | None = None
    person_id: str | None = None
    """Whom the door took the visitor for."""


@dataclass(frozen=True)
class Group:
    folder: Path
    items: list[Item]
    recorded_as: str | None = None
    """For a folder of clips, the name that `doorface record` was given."""

    @property
    def taken_for(self) -> str | None:
        """The id of the person whom the doors took most of the group for."""
        person_id, count = Counter(item.person_id for item in self.items).most_common(1)[0]
        return person_id if count > len(self.items) / 2 else None


@dataclass(frozen=True)
class Pull:
    results: list[DoorResult]
    groups: dict[Path, int]
    """The folders that got new pictures, with their counts."""


def pull(
    hosts: Hosts,
    output: Path,
    get_profile: Callable[[], Profile],
    erase: bool = False,
    progress: Progress = quiet,
    known: Iterable[Person] = (),
) -> Pull:
    """Fetches what is new, and sorts the pictures into a folder for each face, named after whom the doors saw."""
    names = {person.id: person.name for person in known}

    def fetch_from(door: Door) -> str:
        fetched = fetch(door, output, erase)
        with suppress(DoorfaceError):
            names.update({person.id: person.name for person in survey(door).state.people} if fetched.pictures else {})
        return str(fetched)

    with locked(output / LEDGERS / "lock"):
        done, failed = at_each(hosts.doors, fetch_from, "Fetching", progress)
        groups = {}
        if any((output / UNGROUPED).glob("*.jpg")):
            groups = group_pictures(output, get_profile(), names=names)
    return Pull(outcomes(hosts.doors, done, failed), groups)


def pulled_groups(site: Site) -> list[Group]:
    """Each folder in `pulled` that holds a picture or a clip. It reads only names."""
    folders = sorted(path for path in (*site.pulled.glob("[!.]*"), *site.pulled.glob(f"{CLIPS}/*")) if path.is_dir())
    groups = (Group(each, items_in(each), each.name if each.parent != site.pulled else None) for each in folders)
    return [group for group in groups if group.items]


def items_in(folder: Path) -> list[Item]:
    return [_item(path) for path in sorted(folder.glob("[!.]*")) if is_photo(path) or is_video(path)]


def refresh_contact_sheet(site: Site) -> None:
    if (site.pulled / CONTACT_SHEET).exists():
        write_contact_sheet(site.pulled, {each.person.id: each.person.name for each in person_folders(site)})


def _item(path: Path) -> Item:
    door, _, name = path.name.rpartition("@")
    with suppress(ValueError):
        sighting = Sighting.of(name)
        return Item(path, door, sighting.time, sighting.person_id)
    return Item(path, door or None)
