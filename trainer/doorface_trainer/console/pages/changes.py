"""Changes: what waits for the doors, the plan, sending it, and going back."""

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue

from doorface.errors import DoorfaceError
from doorface_trainer.console.pages.common import console, done, jpeg, page
from doorface_trainer.enrol.build import BuildStopped
from doorface_trainer.site.apply import last_rolled_out
from doorface_trainer.site.confirmed import read_confirmed
from doorface_trainer.site.pending import Change, current_inputs

MAX_SHOWN = 12
CANARY_CHOICES_S = (10, 60, 300)
_WORDS = {
    "bundle": "Bring the door into line with this site",
    "settings": "Use the site's changed options",
    "strangers": "Update the known strangers",
    "not listed": "{} is still at the door, but is no longer meant to be: put their folder back, or remove them",
    "rename": "Rename someone to {}",
}

pages = Blueprint("changes", __name__)


@pages.get("/changes")
def index() -> Response:
    state = console()
    # First, so that a job which ends meanwhile is never shown beside the state before it.
    running = state.rollout.running
    everyone, changes = state.members.get(0), state.pending.get(0)
    inputs = current_inputs(state.site, everyone)
    planning, sent = (None, None) if running else (state.rollout.planned(inputs), state.rollout.sent(inputs))
    stopped = planning.error.outcome if planning and isinstance(planning.error, BuildStopped) else None
    doors, confirmed = state.site.hosts().listed, read_confirmed(state.site)
    latest = last_rolled_out(state.site) if any(each.bundle and each.created for each in confirmed.values()) else None
    return page(
        "changes.html",
        changes=[(each, _describe(each)) for each in changes],
        doors=doors,
        running=running,
        sent=sent,
        planning=planning,
        unenrolled=[each for each in stopped.enrolments if each.problem] if stopped else [],
        unready=[each for each in everyone if each.rules_problem or not each.folder.sources],
        expired=[each for each in everyone if each.has_expired and not each.is_revoked],
        ids={each.person.id for each in everyone},
        latest=latest,
        returnable=[name for name, each in confirmed.items() if each.bundle == latest and each.previous],
        can_try=any(each.news.notice and each.news.notice.camera == "ok" for each in state.doors()),
        most_shown=MAX_SHOWN,
        canary_choices=CANARY_CHOICES_S,
    )


@pages.get("/changes/<person_id>.jpg")
def newcomer(person_id: str) -> Response:
    return jpeg(console().rollout.picture_of(person_id))


@pages.post("/changes/plan")
def plan() -> ResponseReturnValue:
    console().rollout.plan()
    return done()


@pages.post("/changes/send")
def send() -> ResponseReturnValue:
    canary_s = request.form.get("canary_s", type=int) if "canary" in request.form else None
    if "canary" in request.form and canary_s not in CANARY_CHOICES_S:
        raise DoorfaceError("choose how long to watch the first door")
    console().rollout.send(request.form.get("plan", ""), canary_s)
    return done()


@pages.post("/changes/roll-back")
def roll_back() -> ResponseReturnValue:
    console().rollout.roll_back(request.form["bundle"])
    return done()


def _describe(change: Change) -> str:
    own = _WORDS.get(change.kind)
    return own.format(change.person.name if change.person else "") if own else str(change)
