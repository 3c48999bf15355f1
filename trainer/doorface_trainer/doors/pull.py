"""Fetches doors' sightings and clips, each only once."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from doorface.bundle.manifest import sha256
from doorface.errors import DoorfaceError
from doorface.link.messages import GetPictures
from doorface.link.records import picture_key
from doorface.link.this_door import unzipped
from doorface.store.erasing import tagged_id
from doorface.store.sightings import Sighting
from doorface.vision.model.profile import Profile
from doorface_trainer.doors.contact import Contact
from doorface_trainer.doors.fleet import Fleet
from doorface_trainer.doors.outcomes import DoorResult
from doorface_trainer.site.grouping import UNGROUPED, group_pictures
from doorface_trainer.site.local_files import NOT_PORTABLE, locked, read_json, save, save_json
from doorface_trainer.site.pulled import CLIPS, LEDGERS

_CLIP = re.compile(r"clips/([^./\\][^/\\]*)/([^./\\][^/\\]*)")


@dataclass(frozen=True)
class Fetched:
    pictures: int
    clips: int
    is_erased: bool
    damaged_ledger: Path | None = None

    def __str__(self) -> str:
        parts = [f"new pictures: {self.pictures}, new clips: {self.clips}"]
        parts += ["erased on the door"] if self.is_erased else []
        if self.damaged_ledger:
            parts.append(f"{self.damaged_ledger} on this workstation was damaged, so all were fetched again")
        return "; ".join(parts)


def pull(
    fleet: Fleet, output: Path, get_profile: Callable[[], Profile], erase: bool
) -> tuple[list[DoorResult], dict[Path, int]]:
    """Fetches what is new, and sorts the pictures into a folder for each face. Gives each folder's new pictures."""

    def fetch_from(contact: Contact) -> str:
        fleet.send(contact)
        return str(fetch(contact, output, erase))

    fleet.catch_up()
    results = fleet.results(fetch_from, "Fetching")
    with locked(output / LEDGERS / "lock"):
        if not any((output / UNGROUPED).glob("*.jpg")):
            return results, {}
        return results, group_pictures(
            output, get_profile(), {each.id: each.name for each in fleet.site.log.read().people()}
        )


def fetch(contact: Contact, output: Path, erase: bool = False) -> Fetched:
    """Pictures go to UNGROUPED. A ledger remembers what came, since the user goes on to move or delete it."""
    label, site = re.sub(r"[^A-Za-z0-9_-]", "_", contact.door.name), contact.site
    ledger, damaged = output / LEDGERS / f"{label}-{sha256(contact.door.name.encode())[:8]}.json", None
    fetched: list[str] = []
    with locked(ledger.with_suffix(".lock")):
        try:
            # Release 0.2 listed the names themselves.
            have = [picture_key(each) if "/" in each else each for each in read_json(ledger, list[str], "") or []]
        except DoorfaceError:
            have, damaged = [], ledger
        while True:
            batch, body = contact.ask(GetPictures(have, erase))
            new = {name: content for name, content in unzipped(body).items() if picture_key(name) not in have}
            with site.editing():
                for name, content in new.items():
                    if not ((key := tagged_id(Path(name))) and site.log.read().is_removed(key)):
                        save(_place(name, label, output), content)
            fetched += new
            have = [*set(have).intersection(batch.held), *map(picture_key, new)]
            save_json(ledger, sorted(have))
            if not new or not (batch.has_more or erase):
                break
    clips = sum(name.startswith("clips/") for name in fetched)
    return Fetched(len(fetched) - clips, clips, erase, damaged)


def _place(name: str, label: str, output: Path) -> Path:
    """Where a pulled file goes. The door chose its name, so only a sighting's or a clip's form is accepted."""
    if clip := _CLIP.fullmatch(NOT_PORTABLE.sub("_", name)):
        return output / CLIPS / clip[1] / f"{label}@{clip[2]}"
    try:
        Sighting.of(picture := name.removeprefix("sightings/"))
    except ValueError as error:
        raise DoorfaceError(f"its answer makes no sense ({error})") from error
    return output / UNGROUPED / f"{label}@{picture}"
