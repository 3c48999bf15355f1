"""Every door's health, from the broker's retained messages."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from doorface.bundle.manifest import Manifest, parse_time
from doorface.errors import DoorfaceError
from doorface_trainer.sync.broker import Broker, Notice
from doorface_trainer.sync.hosts import Door, Hosts
from doorface_trainer.sync.report import print_table


@dataclass(frozen=True, order=True)
class _Release:
    time: datetime
    id: str


def show_status(site: Hosts, wanted: Manifest | None) -> None:
    """A door is behind `wanted`, or else behind the newest bundle that a door of the same site runs."""
    with Broker(site.login()) as board:
        notices = {door: board.notice(door.name) for door in site.doors}
    # Someone may be revoked at one door because its list of people changed. At a door for everyone, it is a removal.
    removed = {key for door, each in notices.items() if door.people is None for key in each.ids("revoked")}
    rows, alarming, unwell = [], [], 0
    for door, notice in notices.items():
        removals = _unconfirmed(notice, removed)
        notes = removals + _lag(notice, notices, wanted)
        if problem := notice.status.get("bundle_problem"):
            notes.append(str(problem))
        facts = (str(notice.status.get(key) or "-") for key in ("camera", "software", "bundle", "bundle_created"))
        rows.append(("!" if removals else "", door.name, notice.availability or "never seen", *facts, "; ".join(notes)))
        alarming.append(bool(removals))
        unwell += bool(notes or notice.illness)
    print_table(("", "DOOR", "ONLINE", "CAMERA", "SOFTWARE", "BUNDLE", "BUILT", "NOTES"), rows, alarming)
    if unwell:
        detail = f", and {sum(alarming)} of them must confirm a removal: run `revoke` again" if any(alarming) else ""
        raise DoorfaceError(f"{unwell} of {len(rows)} doors need attention{detail}")


def _unconfirmed(notice: Notice, removed_elsewhere: set[str]) -> list[str]:
    suspended = notice.ids("suspended")
    due = notice.removals | (removed_elsewhere & notice.ids("residents"))
    groups = {"REMOVAL NOT CONFIRMED": due - notice.ids("revoked") - suspended, "SUSPENDED, NOT YET ERASED": suspended}
    return [f"{label}: {', '.join(sorted(ids))}" for label, ids in groups.items() if ids]


def _lag(notice: Notice, notices: Mapping[Door, Notice], wanted: Manifest | None) -> list[str]:
    own = _release(notice)
    if not own:
        return []
    peers = (_release(other) for other in notices.values() if other.status.get("site") == notice.status.get("site"))
    newest = _Release(wanted.time, wanted.id) if wanted else max(filter(None, peers))
    if own.id == newest.id:
        return []
    return [f"{'ahead of' if own.time > newest.time else 'behind'} {newest.id}"]


def _release(notice: Notice) -> _Release | None:
    with suppress(KeyError, ValueError):
        return _Release(parse_time(str(notice.status["bundle_created"])), str(notice.status["bundle"]))
    return None
