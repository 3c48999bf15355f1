"""Changes: what waits for the doors, the plan, sending it, and going back."""

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue

from doorface.access.state import earlier_state, state_at
from doorface.errors import DoorfaceError
from doorface_trainer.console.pages.common import console, done, jpeg, page
from doorface_trainer.doors.decisions import decisions
from doorface_trainer.doors.plan import last_rollout
from doorface_trainer.networks.profile_models import BUILT_IN_PROFILES
from doorface_trainer.site.building import site_profile

MAX_SHOWN = 12
MAX_DECISIONS = 20
CANARY_CHOICES_S = (10, 60, 300)

pages = Blueprint("changes", __name__)


@pages.app_template_global()
def sending() -> dict[str, object]:
    """How far the planning and sending have got."""
    state = console()
    # First, so that a job which ends meanwhile is never shown beside the state before it.
    running = state.rollout.running
    everyone = state.members.get()
    return {
        "running": running,
        "planning": None if running else state.rollout.planned(everyone),
        "sent": None if running else state.rollout.sent(everyone),
        "can_try": any(each.is_watching for each in state.doors()),
    }


@pages.get("/changes")
def index() -> Response:
    state = console()
    state.members.forget()
    now = sending()
    everyone, doors, log = state.members.get(), state.doors(), state.site.log.read()
    running_now = {each.door.name: found.bundle for each in doors if (found := state_at(log, each.door.name).sent)}
    latest = last_rollout(log, list(running_now)) if running_now else None
    shown = max(1, request.args.get("decisions", MAX_DECISIONS, int))
    return page(
        "changes.html",
        changes=state.edits.get(0),
        doors=doors,
        behind=[each for each in doors if each.stage != "confirmed" or each.unconfirmed],
        **now,
        is_brief=False,
        only_greets=site_profile(state.site) in BUILT_IN_PROFILES,
        unready=[
            each for each in everyone if each.rules_problem or (not each.folder.sources and each.logged_rules is None)
        ],
        expired=[
            each for each in everyone if each.has_expired and each.logged_rules is not None and not each.is_revoked
        ],
        ids={each.person.id for each in everyone},
        latest=latest,
        returnable=[name for name, bundle in running_now.items() if bundle == latest and earlier_state(log, name)],
        decisions=decisions(state.site, shown + 1)[::-1],
        decisions_shown=shown,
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
