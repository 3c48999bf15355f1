"""What has changed in the folder since each door was last updated. It contacts nobody, and reads no picture."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from doorface.bundle.manifest import sha256
from doorface.bundle.rules import Rules
from doorface.errors import DoorfaceError
from doorface.vision.model.events import Person
from doorface_trainer.enrol.people import CONFIRMED, files_under
from doorface_trainer.site.confirmed import Confirmed, read_confirmed
from doorface_trainer.site.folder import Site
from doorface_trainer.site.people import Member, members
from doorface_trainer.site.settings import SiteSettings, read_settings
from doorface_trainer.sync.hosts import Door
from doorface_trainer.sync.local_files import read_json, save_json
from doorface_trainer.sync.revocations import Revocations, RevocationState, read_revocations
from doorface_trainer.sync.status import DoorHealth

_FILE = "builds.json"

Kind = Literal[
    "add", "pictures", "rules", "rename", "erase", "not listed", "strangers", "settings", "bundle", "replaced"
]
_WORDS: dict[Kind, str] = {
    "add": "Add {}",
    "pictures": "Update the pictures of {}",
    "rules": "Change the dates and hours of {}",
    "rename": "Change a name to {}",
    "erase": "Erase {}",
    "not listed": "The door still holds {}, who is no longer meant for it: put them back, or revoke them",
    "strangers": "Update the marked strangers",
    "settings": "Use the changed build options",
    "bundle": "Install the site's bundle",
    "replaced": "Restore the settings of the door that this one replaces",
}


class _PersonInputs(msgspec.Struct, frozen=True):
    name: str
    files: str
    rules: Rules | None


class Inputs(msgspec.Struct, frozen=True):
    """What a bundle was built from. Files are known by a hash of their names, sizes and times."""

    settings: SiteSettings
    strangers: str
    people: dict[str, _PersonInputs]


@dataclass(frozen=True)
class Change:
    kind: Kind
    person: Person | None
    doors: list[str]
    """Those that have not confirmed it."""

    def __str__(self) -> str:
        return _WORDS[self.kind].format(self.person.name if self.person else "")


def pending_changes(
    site: Site, health: Sequence[DoorHealth] = (), everyone: Sequence[Member] | None = None
) -> list[Change]:
    """A door's live status in `health` counts for more than what it last told this folder.

    `everyone` saves listing the people again, for a caller who has just done so.
    """
    hosts, everyone = site.hosts(), members(site) if everyone is None else everyone
    now, builds, record = current_inputs(site, everyone), _builds(site), read_revocations(hosts)
    confirmed = read_confirmed(site)
    for each in health:
        if each.notice.is_online and (status := each.notice.status):
            noted = confirmed.setdefault(each.door.name, Confirmed())
            noted.bundle, noted.residents = status.bundle, status.residents
    found: dict[tuple[Kind, Person | None], list[str]] = {}
    for door in hosts.listed:
        noted = confirmed.get(door.name, Confirmed())
        for change in _changes_at(door, noted, builds.get(noted.bundle or ""), now, everyone, record):
            found.setdefault(change, []).append(door.name)
    return [Change(kind, person, doors) for (kind, person), doors in found.items()]


def current_inputs(site: Site, everyone: Iterable[Member]) -> Inputs:
    people = {
        each.person.id: _PersonInputs(
            each.person.name, _signature(each.folder.sources), None if each.rules_problem else each.rules
        )
        for each in everyone
    }
    return Inputs(
        read_settings(site), _signature(files_under(site.strangers) if site.strangers.is_dir() else []), people
    )


def note_build(site: Site, bundle_id: str, inputs: Inputs) -> None:
    """Builds that no door holds are forgotten."""
    with site.editing():
        held = {key for each in read_confirmed(site).values() for key in (each.bundle, each.previous)}
        builds = {key: each for key, each in _builds(site).items() if key in held}
        save_json(site.records / _FILE, builds | {bundle_id: inputs})


def _changes_at(
    door: Door, noted: Confirmed, then: Inputs | None, now: Inputs, everyone: Sequence[Member], record: Revocations
) -> Iterator[tuple[Kind, Person | None]]:
    standings = {key: entry.doors.get(door.name) for key, entry in record.people.items()}
    erased = {
        key for key, standing in standings.items() if standing in (RevocationState.REVOKED, RevocationState.REPORTED)
    }
    erasing = {key for key, entry in record.people.items() if entry.is_ordered_at(door.name)} - erased
    returning = {each.person.id for each in everyone if each.is_returning}
    lifted = {key for key, standing in standings.items() if standing is RevocationState.REINSTATING}
    held, barred = set(noted.residents) - erased - lifted, (erased | erasing) - returning
    meant = [each.person for each in everyone if each.folder.sources and door.is_for(each.person)]
    yield from (("erase", Person(record.people[key].name, key)) for key in sorted(erasing - returning))
    for person in (each for each in meant if each.id not in barred):
        if person.id not in held:
            yield "add", person
        elif then and (old := then.people.get(person.id)) and old != (new := now.people[person.id]):
            differences: Mapping[Kind, bool] = {
                "pictures": old.files != new.files,
                "rules": old.rules != new.rules,
                "rename": old.name != new.name,
            }
            yield from ((kind, person) for kind, differs in differences.items() if differs)
    for key in sorted(held - erasing - {person.id for person in meant}):
        known = now.people.get(key) or (then.people.get(key) if then else None)
        yield "not listed", Person(known.name if known else key, key)
    whole: Mapping[Kind, object] = {
        "strangers": then and then.strangers != now.strangers,
        "settings": then and then.settings != now.settings,
        "bundle": noted.bundle and not then,
        "replaced": noted.awaits_settings,
    }
    yield from ((kind, None) for kind, differs in whole.items() if differs)


def _builds(site: Site) -> dict[str, Inputs]:
    with suppress(DoorfaceError):
        return read_json(site.records / _FILE, dict[str, Inputs], "") or {}
    return {}


def _signature(files: Iterable[Path]) -> str:
    facts = []
    for file in files:
        with suppress(OSError):
            found = file.stat()
            facts.append((file.parent.name.casefold() == CONFIRMED, file.name, found.st_size, int(found.st_mtime)))
    return sha256(ascii(facts).encode())[:16]
