"""Rolls a bundle out: survey the doors, show the plan, try a canary, and send each door what it lacks."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import click

from doorface.bundle.archive import Archive
from doorface.bundle.manifest import Manifest, is_called
from doorface.bundle.self_test import tested_profile
from doorface.errors import DoorfaceError
from doorface.store.state import State, changes
from doorface_trainer.sync.broker import Broker, Notice
from doorface_trainer.sync.hosts import Door, Hosts
from doorface_trainer.sync.remote import at_each, order, survey
from doorface_trainer.sync.report import conclude, print_table

TAKE_UP_TIMEOUT_S = 60.0
WATCH_INTERVAL_S = 0.1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    before: State
    manifest: Manifest
    """With the people whom this door gets."""
    lacking: list[str]

    @property
    def is_done(self) -> bool:
        return self.manifest == self.before.current and not self.lacking

    @property
    def adds_someone(self) -> bool:
        return bool({each.id for each in self.manifest.people} - {each.id for each in self.before.residents})


@dataclass(frozen=True)
class Rollout:
    archive: Archive
    site: Hosts
    force: bool = False
    canary_s: float | None = None
    """How long the first door must stay healthy. None is no canary."""

    def run(self, confirm: Callable[[], object] = lambda: None, dry_run: bool = False) -> None:
        """`confirm` is called before anyone is added anywhere, and may raise."""
        login = self.site.login() if self.canary_s else None
        tested_profile(self.archive.unpack())
        plans, failed = at_each(self.site.doors, self._plan, "Asking")
        self._show(plans, failed)
        if dry_run:
            if failed:
                raise DoorfaceError(f"{len(failed)} of {len(self.site.doors)} doors would fail")
            return
        if any(plan.adds_someone for plan in plans.values()):
            confirm()
        done = {door: f"already had {plan.manifest.id}" for door, plan in plans.items() if plan.is_done}
        waiting = [door for door in plans if door not in done]
        click.echo()
        if waiting and self.canary_s and login:
            with Broker(login) as board:
                canary = _choose_canary(board, waiting)
                try:
                    done[canary] = self._try_canary(board, canary, plans[canary], self.canary_s)
                except DoorfaceError as error:
                    conclude(self.site.doors, done, failed | {canary: str(error)}, "the canary stopped the rollout")
            waiting.remove(canary)
        sent, unsent = at_each(waiting, lambda door: self._send(door, plans[door]), "Installing")
        conclude(self.site.doors, done | sent, failed | unsent, "mend them and run the same command again")

    def _plan(self, door: Door) -> Plan:
        found, offered = survey(door), self.archive.manifest
        manifest = found.state.admit(offered, _people_for(door, offered, found.state), self.force)
        return Plan(found.state, manifest, [name for name, key in manifest.files.items() if key not in found.intact])

    def _show(self, plans: Mapping[Door, Plan], failed: Mapping[Door, str]) -> None:
        def row(door: Door) -> tuple[str, str, str]:
            if door in failed:
                return door.name, "-", f"cannot update: {failed[door]}"
            plan = plans[door]
            summary = changes(plan.before, self.archive.manifest, plan.manifest)
            now = plan.before.current.id if plan.before.current else "none"
            return door.name, now, f"up to date; {summary}" if plan.is_done else summary

        header = ("DOOR", "HAS", f"PLAN FOR {self.archive.manifest.id}")
        print_table(header, [row(door) for door in self.site.doors], [door in failed for door in self.site.doors])

    def _send(self, door: Door, plan: Plan) -> str:
        update = self.archive.update(plan.lacking)
        request = {"verb": "install", "people": [listed.id for listed in plan.manifest.people], "force": self.force}
        return f"{order(door, request, update)} (sent {len(update) / 1000:,.1f} kB)"

    def _try_canary(self, board: Broker, door: Door, plan: Plan, watch_s: float) -> str:
        log.info("Trying %s first, and watching it for %g s", door.name, watch_s)
        before = board.notice(door.name)
        done = self._send(door, plan)
        try:
            _watch(lambda: board.notice(door.name), before, plan.manifest.id, watch_s)
        except DoorfaceError as illness:
            try:
                remedy = order(door, {"verb": "rollback", "bundle": plan.manifest.id})
            except DoorfaceError as error:
                remedy = f"not rolled back: {error}"
            raise DoorfaceError(f"turned unhealthy: {illness}; {remedy}") from illness
        return f"{done}; canary, healthy for {watch_s:g} s"


def _people_for(door: Door, offered: Manifest, state: State) -> set[str] | None:
    if door.people is None:
        return None
    revoked = [person for person in state.people if person.id in state.revoked]
    known = [listed.person for listed in offered.people] + revoked
    if strays := [word for word in door.people if not any(is_called(person, word) for person in known)]:
        raise DoorfaceError(f"the hosts file gives it {strays[0]!r}, who is not in the bundle")
    return {person.id for person in known if any(is_called(person, word) for word in door.people)}


def _choose_canary(board: Broker, doors: list[Door]) -> Door:
    """Only a healthy door can show that a bundle does harm. One that merely lacks a bundle counts as healthy."""
    notices = {door: board.notice(door.name) for door in doors}
    ready = [
        door for door, each in notices.items() if each.availability == "online" and each.status.get("camera") == "ok"
    ]
    if not ready:
        raise DoorfaceError(
            f"no door is fit to be the canary ({doors[0].name}: {notices[doors[0]].illness}); nothing was sent"
        )
    return ready[0]


def _watch(look: Callable[[], Notice], before: Notice, bundle_id: str, watch_s: float) -> None:
    """Raises unless the door takes the bundle up, and then stays healthy."""
    deadline_s = time.monotonic() + TAKE_UP_TIMEOUT_S
    is_taken_up = False
    while True:
        notice = look()
        if not is_taken_up and notice.status.get("bundle") == bundle_id:
            is_taken_up, deadline_s = True, time.monotonic() + watch_s
        if notice.illness and (is_taken_up or notice.illness != before.illness):
            raise DoorfaceError(notice.illness)
        if is_taken_up and notice.status.get("frame_errors") not in (0, before.status.get("frame_errors")):
            raise DoorfaceError("its frames raise errors")
        if time.monotonic() >= deadline_s:
            if is_taken_up:
                return
            raise DoorfaceError(f"it did not take the bundle up in {TAKE_UP_TIMEOUT_S:g} s")
        time.sleep(WATCH_INTERVAL_S)
