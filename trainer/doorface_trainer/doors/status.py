"""Every door's health: from its link or, where there is none, from what the broker holds."""

from contextlib import nullcontext, suppress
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

SETTLING_S = 5.0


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

    def bring_up_to_date(contact: Contact) -> None:
        fleet.send(contact)
        if state_at(contact.log, contact.name).sent:
            with suppress(DoorfaceError):
                contact.await_state(SETTLING_S)

    fleet.catch_up()
    _, failed = fleet.each(bring_up_to_date, "Asking")
    heard, trouble = {}, []
    try:
        with Broker(fleet.hosts.login()) if fleet.hosts.mqtt else nullcontext() as broker:
            heard = {door: broker.notice(door.name) for door in fleet.doors} if broker else {}
    except DoorfaceError as error:
        trouble = [f"the broker was not asked: {error}"]
    log, found = fleet.site.log.read(), []
    goals = [sent for door in fleet.doors if (sent := state_at(log, door.name).sent)]
    for door in fleet.doors:
        contact = fleet.contact(door)
        health = (
            _unlinked(contact, failed[door], heard.get(door)) if door in failed else _linked(contact, heard.get(door))
        )
        health.notes.extend(filter(None, (*trouble, _lag(health.notice.status or Status(), wanted, goals))))
        found.append(health)
    return found


def _linked(contact: Contact, heard: Notice | None) -> DoorHealth:
    """A door's health by its link. One whose service is stopped still reports what it holds."""
    report, state = contact.report, state_at(contact.log, contact.name)
    assert report
    notes = _suspended([key for key, each in state.members.items() if each.is_suspended])
    notes += filter(None, [contact.trouble() if state.sent else "it has no bundle"])
    notes += ["changes that came from another door wait for consent; `apply` shows them"] if contact.held_back() else []
    if report.service:
        notes += ["the broker has not got it as online"] if heard and not heard.is_online else []
        return DoorHealth(contact.door, Notice("online", report.service.status), notes, False)
    status = Status(time=heard.status.time if heard and heard.status else None, software=report.software)
    if sent := state.sent:
        status = replace(status, bundle=sent.bundle, bundle_created=sent.created, site=sent.site)
    notice = Notice(None if heard and not heard.is_known else "offline", status)
    return DoorHealth(contact.door, notice, [*notes, "its service is not running"], False)


def _unlinked(contact: Contact, failure: str, heard: Notice | None) -> DoorHealth:
    log, standing = contact.site.log.read(), read_standing(contact.site, contact.name)
    status = (heard and heard.status) or Status()
    # A door's status gives a removed person's own id until it has the removal.
    obeyed, erased = ({anonymous(key): key for key in ids} for ids in (status.suspended, status.revoked))
    waiting = {
        anonymous(key): key for key in standing.unconfirmed_removals(log, contact.name) if anonymous(key) not in erased
    }
    groups = {
        "REMOVAL NOT CONFIRMED": [waiting[key] for key in waiting.keys() - obeyed.keys()],
        "SUSPENDED, NOT YET ERASED": [obeyed[key] for key in waiting.keys() & obeyed.keys()],
    }
    notes = [f"{label}: {', '.join(sorted(ids))}" for label, ids in groups.items() if ids]
    notes += _suspended([obeyed[key] for key in obeyed.keys() - waiting.keys()])
    return DoorHealth(contact.door, heard or Notice("offline"), [*notes, failure], bool(waiting))


def _suspended(ids: list[str]) -> list[str]:
    return [f"suspended until `reinstate` or `revoke`: {', '.join(sorted(ids))}"] if ids else []


def _lag(status: Status, wanted: Manifest | None, running: list[Sent]) -> str | None:
    """A door is behind `wanted`, or else behind the newest bundle that a door of the same site should run."""
    goals = [(parse_time(each.created), each.bundle) for each in running if each.site == status.site]
    time, goal = (wanted.time, wanted.id) if wanted else max(goals, default=(None, None))
    if time and status.bundle and status.bundle_created and status.bundle != goal:
        with suppress(ValueError):
            return f"{'ahead of' if parse_time(status.bundle_created) > time else 'behind'} {goal}"
    return None
