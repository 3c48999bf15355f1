"""The pictures and clips that have been pulled from the doors and wait for review."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from doorface.store.erasing import tagged_id
from doorface.store.sightings import Sighting
from doorface_trainer.enrol.people import is_photo, is_video
from doorface_trainer.site.folder import Site
from doorface_trainer.site.grouping import CONTACT_SHEET, SEEN_ONCE, UNCLEAR, UNGROUPED, write_contact_sheet

CLIPS = "clips"
LEDGERS = ".fetched"
MIXED = (UNGROUPED, SEEN_ONCE, UNCLEAR)
"""The folders that hold several people."""


@dataclass(frozen=True)
class Item:
    path: Path
    door: str | None = None
    time: datetime | None = None
    person_id: str | None = None
    """Whom the door took the visitor for, or whom a clip was recorded as."""


@dataclass(frozen=True)
class Group:
    folder: Path
    items: list[Item]
    recorded_as: str | None = None
    """For a folder of clips, the name that `doorface record` was given."""

    @property
    def taken_for(self) -> str | None:
        """The id of the person whom the doors took most of the group for, if it shows one face."""
        person_id, count = Counter(item.person_id for item in self.items).most_common(1)[0]
        return (
            person_id
            if count > len(self.items) / 2 and not self.recorded_as and self.folder.name not in MIXED
            else None
        )


def pulled_groups(site: Site) -> list[Group]:
    """Each folder in `pulled` that holds a picture or a clip. It reads only names."""
    folders = sorted(path for path in (*site.pulled.glob("[!.]*"), *site.pulled.glob(f"{CLIPS}/*")) if path.is_dir())
    groups = (Group(each, items_in(each), each.name if each.parent != site.pulled else None) for each in folders)
    return [group for group in groups if group.items]


def items_in(folder: Path) -> list[Item]:
    with suppress(OSError):
        return [item for name in sorted(each.name for each in folder.iterdir()) if (item := _item(folder, name))]
    return []


def refresh_contact_sheet(site: Site) -> None:
    if (site.pulled / CONTACT_SHEET).exists():
        write_contact_sheet(site.pulled, {each.id: each.name for each in site.log.read().people()})


@lru_cache(maxsize=20_000)
def _item(folder: Path, file_name: str) -> Item | None:
    """What a file's name says. It is cached, since the console lists thousands again at each visit."""
    path = folder / file_name
    if file_name.startswith(".") or not (is_photo(path) or is_video(path)):
        return None
    door, _, name = file_name.rpartition("@")
    with suppress(ValueError):
        sighting = Sighting.of(name)
        return Item(path, door, sighting.time, sighting.person_id)
    return Item(path, door or None, None, tagged_id(path) if door else None)
