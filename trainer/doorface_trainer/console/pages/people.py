"""People: everyone in the site, adding someone, and what the doors have confirmed of each removal."""

from flask import Blueprint, Response, request, url_for
from flask.typing import ResponseReturnValue

from doorface.names import name_key
from doorface_trainer.console.pages.common import console, done, page
from doorface_trainer.site.apply import finish_removals
from doorface_trainer.site.pending import current_inputs
from doorface_trainer.site.people import add_person
from doorface_trainer.site.removing import revoked_people
from doorface_trainer.site.settings import create_site

MAX_REMOVED = 10

pages = Blueprint("people", __name__)


@pages.get("/people")
def index() -> Response:
    state = console()
    everyone, wanted = state.members.get(0), name_key(request.args.get("name", ""))
    enrolments, is_fresh = state.faces.enrolments(current_inputs(state.site, everyone))
    removed = [each for each in revoked_people(state.site) if each.is_everywhere]
    settled = [each for each in removed if not each.waiting][-MAX_REMOVED:]
    return page(
        "people.html",
        total=len(everyone),
        shown=sorted(
            (each for each in everyone if wanted in name_key(each.person.name)),
            key=lambda each: name_key(each.person.name),
        ),
        enrolments=enrolments,
        is_fresh=is_fresh,
        reading=None if is_fresh else state.faces.enrolment.job,
        waiting={change.person.id for change in state.pending.get() if change.person},
        removed=[*(each for each in removed if each.waiting), *reversed(settled)],
        removals=[job for job in state.jobs.of_kind("remove") if job.is_running or (job.error and job.age_s < 600)],
    )


@pages.post("/people")
def add() -> ResponseReturnValue:
    site = console().site
    folder = add_person(site, request.form.get("name", ""))
    create_site(site.folder)
    return done(go=url_for("person.show", person_id=folder.person.id))


@pages.post("/removals")
def ask_again() -> ResponseReturnValue:
    state = console()
    state.jobs.start(("remove", ""), "Asking the doors again", lambda progress: finish_removals(state.site, progress))
    return done()
