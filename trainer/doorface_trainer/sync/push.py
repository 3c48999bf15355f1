"""Carries a plan out: tries a canary, and sends each door what it lacks. Also takes a bundle back."""

import time
from collections.abc import Callable
from contextlib import suppress

import msgspec

from doorface.errors import DoorfaceError
from doorface.store.state import State
from doorface.vision.model.events import Person
from doorface_trainer.sync.broker import Notice
from doorface_trainer.sync.hosts import Door, Hosts
from doorface_trainer.sync.outcomes import DoorResult, outcomes
from doorface_trainer.sync.plan import Plan
from doorface_trainer.sync.remote import Progress, ask, at_each, order, quiet
from doorface_trainer.sync.removal import leave_suspensions, reinstate_at, revoke_at
from doorface_trainer.sync.revocations import Entry, RevocationState, changing_revocations, read_revocations
from doorface_trainer.sync.status import watching

TAKE_UP_TIMEOUT_S = 60.0


def roll_out(plan: Plan, canary_s: float | None = None, progress: Progress = quiet) -> list[DoorResult]:
    """The caller has the user's consent, if the plan needs it. `canary_s` is how long the first door must stay healthy.

    If the canary fails, it is rolled back and the other doors are not tried.
    """
    rollout, failed = _Rollout(plan), dict(plan.failed)
    done = {door: f"already had {each.manifest.id}" for door, each in plan.doors.items() if each.is_done}
    waiting = [door for door in plan.doors if door not in done]
    try:
        if waiting and canary_s:
            with watching(plan.hosts) as notice_of:
                canary = _choose_canary(notice_of, waiting)
                try:
                    done[canary] = rollout.try_canary(canary, lambda: notice_of(canary), canary_s, progress)
                except DoorfaceError as error:
                    return outcomes(plan.hosts.doors, done, failed | {canary: str(error)})
            waiting.remove(canary)
        sent, unsent = at_each(waiting, rollout.send, "Installing", progress)
    finally:
        rollout.record()
    return outcomes(plan.hosts.doors, done | sent, failed | unsent)


def roll_back(bundle_id: str, hosts: Hosts, progress: Progress = quiet) -> list[DoorResult]:
    """Only the doors that run that bundle move."""
    return outcomes(hosts.doors, *at_each(hosts.doors, lambda door: _roll_back(door, bundle_id), "Returning", progress))


def repair(hosts: Hosts, progress: Progress = quiet) -> list[DoorResult]:
    """Has each door restore a damaged state file from its spare copy."""
    return outcomes(
        hosts.doors, *at_each(hosts.doors, lambda door: order(door, {"verb": "repair"}), "Repairing", progress)
    )


class _Rollout:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._answers: dict[Door, State] = {}
        self._obeyed: list[tuple[str, str, RevocationState]] = []

    def send(self, door: Door) -> str:
        wanted = self._plan.doors[door]
        self._check_still_wanted(door)
        self._reinstate(door)
        # One by one, and first: they must hold even if the bundle finds no room.
        for key, revocation in wanted.revocations.items():
            if wanted.found.is_outdated or any(listed.id == key for listed in wanted.found.state.residents):
                revoke_at(door, Person(revocation.name, key), Entry(revocation.name, hashes=revocation.hashes))
                self._obeyed.append((key, door.name, RevocationState.REVOKING))
        update = self._plan.archive.update(wanted.lacking)
        request = {
            "verb": "install",
            "people": [listed.id for listed in wanted.manifest.people],
            "force": self._plan.force,
            "revoked": msgspec.to_builtins(wanted.revocations),
            "look_alikes": wanted.look_alikes,
        }
        reply, _ = ask(door, request, update)
        if "state" in reply:
            self._answers[door] = State.from_json(reply["state"])
        return f"{reply['done']} (sent {len(update) / 1000:,.1f} kB)"

    def try_canary(self, door: Door, look: Callable[[], Notice], watch_s: float, progress: Progress) -> str:
        bundle_id, before = self._plan.archive.manifest.id, look()
        done = self.send(door)
        try:
            _watch(look, before, bundle_id, watch_s, lambda s: progress(f"Watching {door.name}", s, round(watch_s)))
        except DoorfaceError as problem:
            try:
                remedy = _roll_back(door, bundle_id)
            except DoorfaceError as error:
                remedy = f"not rolled back: {error}"
            raise DoorfaceError(f"turned unhealthy: {problem}; {remedy}") from problem
        return f"{done}; canary, healthy for {watch_s:g} s"

    def record(self) -> None:
        """Keeps the doors' revocations here too. A folder that cannot be written must not fail a push."""
        hosts, states = self._plan.hosts, {**self._plan.states, **self._answers}
        with suppress(OSError, DoorfaceError):
            if not read_revocations(hosts).people and not any(
                each.revoked or each.look_alikes for each in states.values()
            ):
                return
            with changing_revocations(hosts) as record:
                for door, state in states.items():
                    record.learn(door.name, state, is_fresh=door in self._answers)
                for obeyed in self._obeyed:
                    record.confirm(*obeyed)

    def _check_still_wanted(self, door: Door) -> None:
        """A plan may have waited for consent, or for a canary."""
        wanted, entries = self._plan.doors[door], read_revocations(self._plan.hosts).people
        for person in (*(listed.person for listed in wanted.manifest.people), *wanted.reinstatements):
            entry = entries.get(person.id, Entry(person.name))
            # If such a door has been told again since, it keeps them out itself.
            is_lifted = entry.was_lifted_at(door.name, person.id, wanted.found.state)
            if entry.is_ordered_at(door.name) and (person in wanted.reinstatements or not is_lifted):
                raise DoorfaceError(f"{person.name} has been revoked since the plan was made")

    def _reinstate(self, door: Door) -> None:
        hosts, people = self._plan.hosts, self._plan.doors[door].reinstatements
        if people and hosts.mqtt:
            leave_suspensions(hosts, [(door, person) for person in people], "")
        for person in people:
            reinstate_at(door, person)
            self._obeyed.append((person.id, door.name, RevocationState.REINSTATING))


def _roll_back(door: Door, bundle_id: str) -> str:
    return order(door, {"verb": "rollback", "bundle": bundle_id})


def _choose_canary(notice_of: Callable[[Door], Notice], doors: list[Door]) -> Door:
    """Only a healthy door can show that a bundle does harm. One that merely lacks a bundle counts as healthy."""
    if canary := next((door for door in doors if notice_of(door).camera == "ok"), None):
        return canary
    problem = notice_of(doors[0]).problem
    raise DoorfaceError(f"no door is fit to be the canary ({doors[0].name}: {problem}); nothing was sent")


def _watch(
    look: Callable[[], Notice], before: Notice, bundle_id: str, watch_s: float, tell: Callable[[int], None]
) -> None:
    """Raises unless the door takes the bundle up, and then stays healthy. `tell` is given the healthy seconds."""
    started_s, taken_up_s = time.monotonic(), None
    harmless_errors = (0, before.status.frame_errors if before.status else 0)
    while True:
        now_s, notice = time.monotonic(), look()
        if taken_up_s is None and notice.status and notice.status.bundle == bundle_id:
            taken_up_s = now_s
        if notice.problem and (taken_up_s is not None or notice.problem != before.problem):
            raise DoorfaceError(notice.problem)
        if taken_up_s is None:
            if now_s - started_s >= TAKE_UP_TIMEOUT_S:
                raise DoorfaceError(f"it did not take the bundle up in {TAKE_UP_TIMEOUT_S:g} s")
        elif notice.status and notice.status.frame_errors not in harmless_errors:
            raise DoorfaceError("its frames raise errors")
        elif now_s - taken_up_s >= watch_s:
            return
        tell(0 if taken_up_s is None else int(now_s - taken_up_s))
        # Asking a door starts a process on it, so a slow answer earns it a rest.
        time.sleep(min(2.0, 0.1 + 3 * (time.monotonic() - now_s)))
