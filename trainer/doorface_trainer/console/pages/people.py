"""People: everyone in the site, adding someone, and what the doors have confirmed of each removal."""

from dataclasses import dataclass
from datetime import datetime

from flask import Blueprint, Response, request, url_for
from flask.typing import ResponseReturnValue

from doorface.access.entries import Removed, Revoked
from doorface.files.names import name_key
from doorface_trainer.console.pages.common import console, done, page
from doorface_trainer.site.people import add_person
from doorface_trainer.site.settings import create_site, read_settings

MAX_REMOVED = 10

pages = Blueprint("people", __name__)


@dataclass(frozen=True)
class Out:
    """Someone who was removed, or revoked at every door."""

    id: str
    name: str | None
    """A removal erases it."""
    time: datetime
    waiting: list[str]
    confirmed: list[str]


@pages.get("/people")
def index() -> Response:
    state = console()
    everyone, wanted = state.members.get(0), name_key(request.args.get("name", ""))
    enrolments, is_fresh = state.faces.enrolments(everyone)
    log, doors = state.site.log.read(), state.doors()
    out = [*log.of_kind(Removed), *(each for key in log.person_ids for each in log.standing(Revoked, key)[-1:])]
    removed = [
        Out(
            entry.id,
            None if isinstance(entry, Removed) else log.person(entry.subject).name,
            entry.time,
            waiting := [each.door.name for each in doors if entry.subject in each.unconfirmed],
            [each.door.name for each in doors if each.door.name not in waiting],
        )
        for entry in sorted(out, key=lambda each: each.time)
    ]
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
        is_learning=read_settings(state.site).learning,
        learning_trouble=state.learning.trouble,
        waiting={change.person.id for change in state.edits.get() if change.person},
        removed=[*(each for each in removed if each.waiting), *reversed(settled)],
        removals=[job for job in state.jobs.of_kind("remove") if job.is_running or (job.error and job.age_s < 600)],
    )


@pages.post("/people")
def add() -> ResponseReturnValue:
    site = console().site
    person = add_person(site, request.form.get("name", ""))
    create_site(site.folder)
    return done(go=url_for("person.show", person_id=person.id))
