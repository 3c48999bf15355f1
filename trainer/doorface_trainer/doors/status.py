"""Every door's health: from its link or, where there is none, from what the broker holds."""

from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from doorface.access.entries import Sent, anonymous
from doorface.access.state import state_at
from doorface.bundle.manifest import Manifest, parse_time
from doorface.errors import DoorfaceError
from doorface.publish.status import Status
from doorface_trainer.doors.broker import Broker, Notice
from doorface_trainer.doors.contact import Contact
from doorface_trainer.doors.fleet import Fleet
from doorface_trainer.doors.standing import read_standing
from doorface_trainer.site.hosts import Door


@dataclass(frozen=True)
class DoorHealth:
    door: Door
    notice: Notice
    """`notice.camera` and `notice.offline_since` say what is known now; `notice.status` is the last that was heard."""
    notes: list[str]
    awaits_removal: bool

    @property
    def needs_attention(self) -> bool:
        status = self.notice.status
        return bool(self.notes) or self.notice.camera != "ok" or bool(status and status.bundle_problem)


def door_health(fleet: Fleet, wanted: Manifest | None = None) -> list[DoorHealth]:
    """Each door that answers first gets whatever waits for it in the log."""
    fleet.catch_up()
    _, failed = fleet.each(fleet.send, "Asking")
    notices, trouble = {}, None
    if fleet.hosts.mqtt:
        try:
            with Broker(fleet.hosts.login()) as broker:
                notices = {door: broker.notice(door.name) for door in fleet.doors}
        except DoorfaceError as error:
            trouble = f"the broker was not asked: {error}"
    log = fleet.site.log.read()
    running = [sent for door in fleet.doors if (sent := state_at(log, door.name).sent)]
    return [
        _health(fleet.contact(door), failed.get(door), notices.get(door), trouble, wanted, running)
        for door in fleet.doors
    ]


def _health(
    contact: Contact,
    failure: str | None,
    heard: Notice | None,
    trouble: str | None,
    wanted: Manifest | None,
    running: list[Sent],
) -> DoorHealth:
    log, name = contact.site.log.read(), contact.name
    if not failure:
        with suppress(DoorfaceError):
            contact.await_state(timeout_s=5)
    notice = (heard or Notice("offline")) if failure else _linked(contact, heard)
    status, standing = notice.status or Status(), read_standing(contact.site, name)
    obeyed = set(map(anonymous, status.suspended))
    waiting = (
        [
            key
            for key in standing.unconfirmed_removals(log, name)
            if anonymous(key) not in set(map(anonymous, status.revoked))
        ]
        if failure
        else []
    )
    groups = {
        "REMOVAL NOT CONFIRMED": [key for key in waiting if anonymous(key) not in obeyed],
        "SUSPENDED, NOT YET ERASED": [key for key in waiting if anonymous(key) in obeyed],
        "suspended until `reinstate` or `revoke`": [
            key for key in status.suspended if anonymous(key) not in map(anonymous, waiting)
        ],
    }
    notes = [f"{label}: {', '.join(sorted(ids))}" for label, ids in groups.items() if ids]
    own = state_at(log, name)
    is_off_broker = heard and not failure and notice.is_online and not heard.is_online
    notes += filter(
        None,
        (
            _lag(status, wanted, running),
            failure or contact.trouble(),
            "changes are waiting for it"
            if failure and own.sent and own.digest not in (status.state, standing.state)
            else None,
            "its service is not running" if not failure and not notice.is_online else None,
            ("the broker says that it is offline" if heard and heard.is_known else "never seen by the broker")
            if is_off_broker
            else None,
            trouble,
        ),
    )
    return DoorHealth(contact.door, notice, notes, bool(waiting))


def _linked(contact: Contact, heard: Notice | None) -> Notice:
    """A door whose service is not running still says what it holds. One with no `runtime_dir` tells only the broker."""
    report, state = contact.report, state_at(contact.log, contact.name)
    assert report
    if report.service:
        return Notice("online", report.service.status)
    if heard and heard.is_online:
        return heard
    sent, time = state.sent, heard and heard.status and heard.status.time
    status = Status(
        time=time or None,
        software=report.software,
        suspended=tuple(key for key, each in state.members.items() if each.is_suspended),
    )
    return Notice(
        "offline", replace(status, bundle=sent.bundle, bundle_created=sent.created, site=sent.site) if sent else status
    )


def _lag(status: Status, wanted: Manifest | None, running: list[Sent]) -> str | None:
    """A door is behind `wanted`, or else behind the newest bundle that a door of the same site should run."""
    goals = [(parse_time(each.created), each.bundle) for each in running if each.site == status.site]
    time, goal = (wanted.time, wanted.id) if wanted else max(goals, default=(None, None))
    if time and status.bundle and status.bundle_created and status.bundle != goal:
        with suppress(ValueError):
            return f"{'ahead of' if parse_time(status.bundle_created) > time else 'behind'} {goal}"
    return None
