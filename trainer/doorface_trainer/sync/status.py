"""Every door's health: from the broker's retained messages or, where there is no broker, by asking the door."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime

from doorface.bundle.manifest import Manifest, parse_time
from doorface.errors import DoorfaceError
from doorface.publish.status import Status
from doorface_trainer.sync.broker import Broker, Notice
from doorface_trainer.sync.control import door_report
from doorface_trainer.sync.hosts import Door, Hosts
from doorface_trainer.sync.remote import OutdatedDoor, Progress, Unreachable, at_each, quiet
from doorface_trainer.sync.revocations import Revocations, RevocationState, read_revocations
from doorface_trainer.sync.survey import survey


@dataclass(frozen=True)
class DoorHealth:
    door: Door
    notice: Notice
    """`notice.camera` and `notice.offline_since` say what is known now; `notice.status` is the last that was heard."""
    unconfirmed: frozenset[str] = frozenset()
    """The ids of revoked people whom the door may still name."""
    unerased: frozenset[str] = frozenset()
    """The ids of revoked people whom the door no longer names, but still holds."""
    still_suspended: frozenset[str] = frozenset()
    """The ids of people whom the door does not name, though their revocation has been withdrawn."""
    bundle_lag: str | None = None
    """`behind ID` or `ahead of ID`."""
    trouble: str | None = None
    """Why the door could not be asked."""

    @property
    def awaits_removal(self) -> bool:
        return bool(self.unconfirmed or self.unerased)

    @property
    def notes(self) -> list[str]:
        groups = {
            "REMOVAL NOT CONFIRMED": self.unconfirmed,
            "SUSPENDED, NOT YET ERASED": self.unerased,
            "suspended until `reinstate` or `revoke`": self.still_suspended,
        }
        people = [f"{label}: {', '.join(sorted(ids))}" for label, ids in groups.items() if ids]
        problem = self.notice.status.bundle_problem if self.notice.status else None
        return [*people, *filter(None, (self.bundle_lag, problem, self.trouble))]

    @property
    def needs_attention(self) -> bool:
        return bool(self.notes or self.notice.problem)


@dataclass(frozen=True, order=True)
class _Release:
    time: datetime
    id: str


def door_health(hosts: Hosts, wanted: Manifest | None = None, progress: Progress = quiet) -> list[DoorHealth]:
    """A door is behind `wanted`, or else behind the newest bundle that a door of the same site runs."""
    if hosts.mqtt:
        with watching(hosts) as notice_of:
            return assess(hosts, {door: notice_of(door) for door in hosts.doors}, wanted)
    notices, failed = at_each(hosts.doors, _ask, "Asking", progress)
    return assess(hosts, notices | dict.fromkeys(failed, Notice("offline")), wanted, failed)


def assess(
    hosts: Hosts, notices: Mapping[Door, Notice], wanted: Manifest | None, troubles: Mapping[Door, str] = {}
) -> list[DoorHealth]:
    """For a caller who keeps a `Broker` open, and so has the notices already."""
    record = read_revocations(hosts)
    # Someone may be revoked at one door because its list of people changed. At a door for everyone, it is a removal.
    statuses = [notice.status for door, notice in notices.items() if door.people is None and notice.status]
    removed = {key for status in statuses for key in status.revoked}
    lags = _bundle_lags(notices, wanted)
    return [
        DoorHealth(
            door, notices[door], *_removals(door, notices[door], record, removed), lags.get(door), troubles.get(door)
        )
        for door in hosts.doors
    ]


@contextmanager
def watching(hosts: Hosts) -> Iterator[Callable[[Door], Notice]]:
    """Yields a function that gives a door's latest news."""
    if not hosts.mqtt:
        yield _ask_or_offline
        return
    with Broker(hosts.login()) as broker:
        yield lambda door: broker.notice(door.name)


def _ask_or_offline(door: Door) -> Notice:
    with suppress(Unreachable):
        return _ask(door)
    return Notice("offline")


def _ask(door: Door) -> Notice:
    """A door whose service is not running still says what it holds."""
    availability = "offline"
    try:
        return Notice("online", door_report(door).status)
    except OutdatedDoor:
        availability, problem = "unknown", "it reports only to a broker; set `mqtt`, or upgrade doorface on it"
    except Unreachable:
        raise
    except DoorfaceError as error:
        problem = str(error)
    found = survey(door)
    current = found.state.current
    status = Status(
        software=found.software,
        bundle=current.id if current else None,
        bundle_created=current.created if current else None,
        bundle_problem=problem,
        site=current.site if current else None,
        residents=tuple(listed.id for listed in found.state.residents),
        suspended=found.state.suspended,
        revoked=tuple(found.state.revoked),
    )
    return Notice(availability, status)


def _removals(
    door: Door, notice: Notice, record: Revocations, removed_elsewhere: set[str]
) -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
    """The ids that are unconfirmed, unerased and still suspended."""
    status = notice.status or Status()
    residents, suspended = frozenset(status.residents), frozenset(status.suspended)
    standings = {key: entry.doors.get(door.name) for key, entry in record.people.items()}
    ordered = notice.removals | {key for key, entry in record.people.items() if entry.is_ordered_at(door.name)}
    due = ordered | removed_elsewhere
    unconfirmed = due & residents
    if not notice.is_online:
        # Its last status may be out of date either way: it may have been given someone, or have confirmed over ssh.
        unconfirmed = (unconfirmed | ordered) - {key for key in standings if standings[key] is RevocationState.REVOKED}
    return unconfirmed - suspended - set(status.revoked), suspended & due, suspended - due


def _bundle_lags(notices: Mapping[Door, Notice], wanted: Manifest | None) -> dict[Door, str]:
    running: dict[Door, tuple[str | None, _Release]] = {}
    for door, notice in notices.items():
        if (status := notice.status) and status.bundle and status.bundle_created:
            with suppress(ValueError):
                running[door] = status.site, _Release(parse_time(status.bundle_created), status.bundle)
    newest = dict(sorted(running.values(), key=lambda each: each[1]))
    lags = {}
    for door, (site, own) in running.items():
        goal = _Release(wanted.time, wanted.id) if wanted else newest[site]
        if own.id != goal.id:
            lags[door] = f"{'ahead of' if own.time > goal.time else 'behind'} {goal.id}"
    return lags
