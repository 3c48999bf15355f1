"""Doors: all of them at a glance, and adding one."""

import shlex

from flask import Blueprint, Response, request, url_for
from flask.typing import ResponseReturnValue

from doorface.errors import DoorfaceError
from doorface_trainer.console.condition import condition
from doorface_trainer.console.pages.common import console, done, page
from doorface_trainer.console.work.door_tasks import connect_door, new_door
from doorface_trainer.doors.own_key import own_public_key
from doorface_trainer.doors.ssh import KeyRefused
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.progress import Progress
from doorface_trainer.site.settings import create_site, read_settings

_ADDING = ("add door",)

pages = Blueprint("doors", __name__)


@pages.get("/doors")
def index() -> Response:
    state = console()
    doors = sorted(((each, condition(each)) for each in state.doors()), key=lambda each: each[1].rank)
    return page("doors.html", doors=doors)


@pages.get("/add-door")
def adding() -> Response:
    job, command, key_problem = console().jobs.get(*_ADDING), None, None
    job = job if job and job.id == request.args.get("job") else None
    try:
        pictures = ["--pictures"] if read_settings(console().site).pictures else []
        command = shlex.join(["sudo", "scripts/install.sh", *pictures, "--ssh-key", own_public_key()])
    except (DoorfaceError, OSError) as error:
        key_problem = error
    is_key_refused = job and isinstance(job.error, KeyRefused)
    return page("add_door.html", job=job, command=command, key_problem=key_problem, is_key_refused=is_key_refused)


@pages.post("/add-door")
def add() -> ResponseReturnValue:
    host, is_local = request.form.get("host", "").strip(), "local" in request.form
    if not host and not is_local:
        raise DoorfaceError("give the door's address, or say that it is on this computer")
    return _connect(new_door(console().site, request.form.get("name", "").strip(), "" if is_local else host), None)


@pages.post("/add-door/trust")
def trust() -> ResponseReturnValue:
    job = console().jobs.get(*_ADDING)
    if not job or job.id != request.form.get("job") or not job.result:
        raise DoorfaceError("another door has been tried since; please start again")
    return _connect(job.subject, job.result)


def _connect(door: Door, fingerprint: str | None) -> ResponseReturnValue:
    state = console()

    def work(_progress: Progress) -> str | None:
        if unknown := connect_door(state.site, door, fingerprint):
            return unknown
        create_site(state.site.folder)
        state.note_news()
        return None

    return done(go=url_for(".adding", job=state.jobs.start(_ADDING, f"Calling {door.name}", work, door).id))
