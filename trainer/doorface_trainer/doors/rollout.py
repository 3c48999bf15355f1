"""Carries a plan out: tries a canary, adds the entries to the log, and sends each door what it lacks."""

import time

from doorface.access import changes
from doorface.access.log import Log
from doorface.access.offers import rollback_offer
from doorface.access.state import earlier_state, state_at
from doorface.errors import DoorfaceError
from doorface_trainer.doors.configs import back_up_config
from doorface_trainer.doors.contact import Contact
from doorface_trainer.doors.outcomes import DoorResult, outcomes
from doorface_trainer.doors.plan import Plan
from doorface_trainer.doors.visits import gather
from doorface_trainer.site.erasing import site_files
from doorface_trainer.site.hosts import Door


def roll_out(plan: Plan, canary_s: float | None = None) -> list[DoorResult]:
    """`canary_s` is how long the first door must stay healthy.

    If the canary fails, it is rolled back and the other doors are not tried.
    """
    fleet, log, done = plan.fleet, plan.log, dict[Door, str]()
    waiting = [door for door, each in plan.doors.items() if not each.is_done]
    if waiting and canary_s:
        canary = fleet.contact(_choose_canary(plan, waiting))
        log = _commit(plan, log, only=canary.name)
        try:
            done[canary.door] = f"{_try_canary(plan, canary, canary_s)}; canary, healthy for {canary_s:g} s"
        except DoorfaceError as error:
            return outcomes(fleet.doors, {}, plan.failed | {canary.door: f"{error}; {_take_back(plan, canary)}"})
    log = _commit(plan, log)
    if plan.site_offer and plan.is_site_wide:
        plan.site_offer.note_logged(log)
    sent, unsent = fleet.each(lambda contact: _send(plan, contact), "Installing", plan.doors)
    return outcomes(fleet.doors, sent | {door: done[door] for door in done.keys() & sent}, plan.failed | unsent)


def _commit(plan: Plan, log: Log, only: str | None = None) -> Log:
    """Returns `log` with the new entries. The site keeps the files, for the doors that are away."""
    site = plan.fleet.site
    entries = (plan.proposal if log is plan.log and not only else plan.propose(log, only)).entries
    if site.bare_hosts:
        site.log.add(entries)
        return log.merged(entries)
    with site.editing():
        for digest in site_files(site.log.read().merged(entries)) & plan.files.keys():
            site.files.write(plan.files[digest])
        site.log.add(entries)
    return log.merged(entries)


def _send(plan: Plan, contact: Contact) -> str:
    """Updates one door, and returns a line on what it reports to have changed."""
    planned, offer = plan.doors[contact.door], plan.offers.get(contact.name)
    logged = contact.log.digest
    size = plan.fleet.send(contact, plan.files)
    contact.await_state()
    state = state_at(contact.log, contact.name)
    if not state.sent:
        raise DoorfaceError("it has been given no bundle")
    if not offer:
        line = f"runs {state.sent.bundle}, and was left as it is"
    elif state.digest == planned.before.digest and not size:
        line = f"already had {state.sent.bundle}" if state.sent.bundle == offer.manifest.id else "left as it is"
    else:
        is_repair = state.sent == planned.before.sent and contact.log.digest == logged
        verb = "rolled back to" if offer.is_rollback else "repaired" if is_repair else "installed"
        summary = changes.describe(contact.log, planned.before, state, offer.manifest)
        line = f"{verb} {state.sent.bundle}: {summary} (sent {size / 1000:,.1f} kB)"
    if plan.site_offer and contact.door.is_listed:
        try:
            back_up_config(contact)
            gather(contact)
        except DoorfaceError as error:
            raise DoorfaceError(f"{line}; but its config and visits were not copied here: {error}") from error
    return line


def _choose_canary(plan: Plan, doors: list[Door]) -> Door:
    """Chooses a healthy door, since only that can show harm. One that merely lacks a bundle counts as healthy."""
    if canary := next((door for door in doors if not _ailment(plan.fleet.contact(door))), None):
        return canary
    why = _ailment(plan.fleet.contact(doors[0]))
    raise DoorfaceError(f"no door is fit to be the canary ({doors[0].name}: {why}); nothing was sent")


def _try_canary(plan: Plan, contact: Contact, watch_s: float) -> str:
    harmless_errors = (0, _frame_errors(contact))
    line, started_s = _send(plan, contact), time.monotonic()
    while not (why := _ailment(contact) or contact.trouble()) and _frame_errors(contact) in harmless_errors:
        if (watched_s := time.monotonic() - started_s) >= watch_s:
            return line
        plan.fleet.progress(f"Watching {contact.name}", int(watched_s), round(watch_s))
        contact.watch(min(1.0, watch_s - watched_s))
    raise DoorfaceError(f"turned unhealthy: {why or 'its frames raise errors'}")


def _take_back(plan: Plan, contact: Contact) -> str:
    """Rolls the canary back. What the rollout had narrowed stays so, unless the earlier models need the old faces."""
    fleet, log = plan.fleet, plan.fleet.site.log.read()
    now, earlier = state_at(log, contact.name).sent, earlier_state(log, contact.name)
    if not now or not earlier or not earlier.sent:
        return "not rolled back: it has no earlier bundle"
    offers = {contact.name: rollback_offer(log, contact.name)}
    _commit(Plan(fleet, log, offers, {}, has_consent=now.models_id != earlier.sent.models_id), log)
    try:
        fleet.send(contact)
    except DoorfaceError as error:
        return f"it is rolled back when it is next linked: {error}"
    return f"rolled back to {earlier.sent.bundle}"


def _ailment(contact: Contact) -> str | None:
    service = contact.report and contact.report.service
    if not service:
        return "its service is not running"
    return None if service.status.camera == "ok" else f"its camera is {service.status.camera}"


def _frame_errors(contact: Contact) -> int:
    return contact.report.service.status.frame_errors if contact.report and contact.report.service else 0
