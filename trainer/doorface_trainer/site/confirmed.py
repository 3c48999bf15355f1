"""What each door last told this folder that it holds."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime, timezone

import msgspec

from doorface.errors import DoorfaceError
from doorface.store.state import State
from doorface_trainer.site.folder import Site
from doorface_trainer.sync.hosts import Door
from doorface_trainer.sync.local_files import read_json, save_json
from doorface_trainer.sync.remote import Progress, at_each, quiet
from doorface_trainer.sync.revocations import changing_revocations
from doorface_trainer.sync.survey import survey

_FILE = "doors.json"


class Confirmed(msgspec.Struct):
    time: datetime | None = None
    """When the door said so, by the workstation's clock."""
    bundle: str | None = None
    created: datetime | None = None
    previous: str | None = None
    """The bundle that a rollback would return to."""
    residents: tuple[str, ...] = ()
    installs: int = 0
    machine: str | None = None
    awaits_settings: bool = False
    """The door has been replaced, and has not got the settings of the one before."""


def read_confirmed(site: Site) -> dict[str, Confirmed]:
    """By device id. A damaged record counts as none, since the doors can be asked again."""
    with suppress(DoorfaceError):
        return read_json(site.records / _FILE, dict[str, Confirmed], "") or {}
    return {}


@contextmanager
def changing_confirmed(site: Site) -> Iterator[dict[str, Confirmed]]:
    with site.editing():
        record = read_confirmed(site)
        yield record
        save_json(site.records / _FILE, record)


def note_states(site: Site, states: Mapping[Door, State]) -> None:
    with changing_confirmed(site) as record:
        for door, state in states.items():
            noted = record.setdefault(door.name, Confirmed())
            noted.awaits_settings |= state.installs < noted.installs
            noted.awaits_settings &= site.door_config(door.name).exists()
            noted.time, noted.installs = datetime.now(timezone.utc), state.installs
            noted.bundle, noted.previous = (each.id if each else None for each in (state.current, state.previous))
            noted.created = state.current.time if state.current else None
            noted.residents = tuple(listed.id for listed in state.residents)


def ask_doors(site: Site, doors: list[Door], progress: Progress = quiet) -> tuple[dict[Door, State], dict[Door, str]]:
    """Asks what they hold, and notes it with their revocations. Returns the states, and why other doors gave none."""
    states, failed = at_each(doors, lambda door: survey(door).state, "Asking", progress)
    note_states(site, states)
    with changing_revocations(site.hosts()) as record:
        for door, state in states.items():
            record.learn(door.name, state)
    return states, failed
