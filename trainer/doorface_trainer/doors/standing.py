"""What each door last told this copy of the site. "Waiting", "sent" and "confirmed" all follow from it."""

from datetime import datetime, timezone
from itertools import takewhile
from pathlib import Path
from typing import Literal

import msgspec

from doorface.access.entries import Cleared, Entry, Forgotten, Keyed, Removed, Revoked, anonymous, derived_id
from doorface.access.log import Log
from doorface.access.state import assigned_to, state_at
from doorface.link.messages import DoorReport
from doorface.store.stored import UNNAMED
from doorface_trainer.site.folder import Site
from doorface_trainer.site.local_files import read_note, save_json

Stage = Literal["waiting", "sent", "confirmed"]
# Nothing that a door lacks can hold these up.
_DONE_ONCE_TAKEN = (Revoked, Removed, Forgotten, Cleared, Keyed)


class Milestone(msgspec.Struct, frozen=True, array_like=True):
    """At this time the door had the first `count` entries of this copy's log."""

    count: int
    last_id: str
    time: datetime
    is_running: bool
    """It also ran the state that follows from them."""


class Standing(msgspec.Struct, omit_defaults=True):
    state: str | None = None
    """The digest of the state that it ran."""
    members: dict[str, str] = {}
    """`State.member_digests`, of those whom it held."""
    milestones: list[Milestone] = []
    machine: str | None = None
    awaits_settings: bool = False
    """The door has been replaced, and has not got the settings of the one before."""

    def stage(self, log: Log, door: str) -> Stage:
        wanted = state_at(log, door)
        if self.state == wanted.digest or not wanted.sent:
            return "confirmed"
        return "sent" if self._reached(log, len(log.entries) - 1, must_run=False) else "waiting"

    def unconfirmed_removals(self, log: Log, door: str) -> list[str]:
        """The ids of those who are revoked, removed or off this door's list, and whom it may not have erased."""
        entries = {
            key: [*log.standing(Revoked, key, door), *log.about(Removed, key)] for key in state_at(log, door).revoked
        }
        revoked = [key for key in entries if not any(self.confirmed(log, each) for each in entries[key])]
        if (listed := assigned_to(log, door)) is None:
            return revoked
        unlisted = (key for key in log.person_ids if key not in listed and key not in entries)
        return [*revoked, *filter(self.holds, unlisted)]

    def confirmed(self, log: Log, entry: Entry) -> datetime | None:
        """When the door confirmed an entry."""
        return self._reached(log, log.position(entry), not isinstance(entry, _DONE_ONCE_TAKEN))

    def holds(self, person_id: str) -> str | None:
        """The `Member.digest` of a person whom it held."""
        return self.members.get(anonymous(person_id))

    def _reached(self, log: Log, position: int, must_run: bool) -> datetime | None:
        later = (each for each in self.milestones if each.count > position and each.is_running >= must_run)
        return next((each.time for each in later if _fits(each, log)), None)


def read_standing(site: Site, door: str) -> Standing:
    if not _path(site, door).exists():
        # From release 0.2, which kept one file for all doors.
        old = read_note(site.records / "doors.json", dict[str, Standing]).get(door, Standing())
        return Standing(machine=old.machine, awaits_settings=old.awaits_settings)
    return read_note(_path(site, door), Standing)


def save_standing(site: Site, door: str, standing: Standing) -> None:
    save_json(_path(site, door), standing)


def note_report(site: Site, door: str, report: DoorReport, theirs: Log) -> None:
    """`theirs` is the door's log. What a door once confirmed counts no longer if it has lost it."""
    log, noted = site.log.read(), read_standing(site, door)
    is_replaced = noted.machine not in (None, report.machine) or (report.door == UNNAMED and bool(noted.milestones))
    noted.awaits_settings = (noted.awaits_settings or is_replaced) and site.door_config(door).exists()
    count = sum(1 for _ in takewhile(lambda entry: entry.id in theirs.ids, log.entries))
    state = state_at(log if theirs.digest == log.digest else theirs, door)
    has_fault = report.is_damaged or (report.service and report.service.status.bundle_problem and not report.lacking)
    noted.machine, noted.state = report.machine, report.state
    noted.members = {} if has_fault else state.without(report.lacking).member_digests
    noted.milestones = [each for each in noted.milestones if each.count <= count and _fits(each, log)]
    is_running = count == len(log.entries) and report.state == state_at(log, door).digest
    is_known = any(each.count == count and each.is_running >= is_running for each in noted.milestones)
    if count and not is_known and not report.problem:
        now = datetime.now(timezone.utc).replace(microsecond=0)
        noted.milestones.append(Milestone(count, log.entries[count - 1].id, now, is_running))
    save_standing(site, door, noted)


def _fits(milestone: Milestone, log: Log) -> bool:
    """False if the log has been replaced by another copy's, whose order differs."""
    return milestone.count <= len(log.entries) and log.entries[milestone.count - 1].id == milestone.last_id


def _path(site: Site, door: str) -> Path:
    return site.records / "doors" / f"{door if door.replace('-', '_').isidentifier() else derived_id(door)}.json"
