"""One door: its health, live picture, zone, checks and recordings."""

import base64
from collections.abc import Callable
from typing import Any

import msgspec
from flask import Blueprint, Response, request, url_for
from flask.typing import ResponseReturnValue

from doorface.errors import DoorfaceError
from doorface.service import prompts
from doorface_trainer.console.condition import condition, remarks
from doorface_trainer.console.pages.common import console, done, door_called, member_with, page
from doorface_trainer.console.words import sentence
from doorface_trainer.console.work.door_tasks import change_picture, record_person
from doorface_trainer.site.confirmed import Confirmed, read_confirmed
from doorface_trainer.site.doors import find_door, forget_door
from doorface_trainer.sync.control import accept_scene, check_door
from doorface_trainer.sync.hosts import Door

SIDES = ("left", "top", "right", "bottom")
PARTS = {"config": "Settings", "runtime": "Software", "bundle": "People", "broker": "Hub"}

pages = Blueprint("door", __name__, url_prefix="/doors/<name>")


@pages.get("")
def show(name: str) -> Response:
    state, view = console(), door_called(name)
    notice, everyone = view.news.notice, state.members.get()
    return page(
        "door.html",
        view=view,
        condition=condition(view),
        remarks=remarks(view),
        status=notice.status if notice and notice.is_online else None,
        settings=view.news.report.settings if view.news.report else None,
        confirmed=read_confirmed(state.site).get(name, Confirmed()),
        changes=[each for each in state.pending.get() if name in each.doors],
        everyone=everyone,
        jobs={kind: state.jobs.get(kind, name) for kind in ("check", "settings", "record", "scene")},
        prompts=[prompts.GET_READY, *prompts.MOVEMENTS],
        step_s=prompts.STEP_S,
        sides=SIDES,
        parts=PARTS,
    )


@pages.get("/picture")
def picture(name: str) -> ResponseReturnValue:
    """Answers at once with the latest picture, if it is fresh and the page lacks it, and asks the door for the next."""
    state = console()
    job = state.live_pictures.latest(find_door(state.site, name))
    if not job:
        return {}
    if not job.result:
        return {"problem": sentence(job.error, state.site.folder)}
    if job.id == request.args.get("have"):
        return {"id": job.id}
    content, report = job.result
    image = f"data:image/jpeg;base64,{base64.b64encode(content).decode()}"
    return {"id": job.id, "image": image, "faces": msgspec.to_builtins(report.faces)}


@pages.post("/check")
def check(name: str) -> ResponseReturnValue:
    _start("check", name, "Checking the door", check_door)
    return done()


@pages.post("/zone")
def save_zone(name: str) -> ResponseReturnValue:
    left, top, right, bottom = zone = [round(_number(side, float) / 100, 4) for side in SIDES]
    if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
        raise DoorfaceError("the zone must lie in the picture, with left before right and top before bottom")
    return _change(name, {"zone": zone})


@pages.post("/settings")
def save_settings(name: str) -> ResponseReturnValue:
    return _change(name, {key: _number(key, int) for key in ("min_face_px", "rotation_deg", "max_fps")})


@pages.post("/record")
def record(name: str) -> ResponseReturnValue:
    site, person = console().site, member_with(request.form.get("person", "")).person
    _start("record", name, f"Recording {person.name}", lambda door: record_person(site, door, person.id), person)
    return done()


@pages.post("/accept-scene")
def accept(name: str) -> ResponseReturnValue:
    _start("scene", name, "Accepting the new view", accept_scene)
    return done()


@pages.post("/forget")
def forget(name: str) -> ResponseReturnValue:
    forget_door(console().site, name)
    return done(f"{name} is off the list.", url_for("doors.index"))


def _change(name: str, values: dict[str, object]) -> ResponseReturnValue:
    state = console()

    def change(door: Door) -> None:
        change_picture(state.site, door, values, lambda report: state.monitor.note_report(door, report))

    _start("settings", name, "Waiting for the door to confirm", change)
    return done()


def _start(kind: str, name: str, title: str, task: Callable[[Door], object], subject: object = None) -> None:
    state = console()
    door = find_door(state.site, name)

    def work(_progress: object) -> object:
        try:
            return task(door)
        finally:
            state.forget_readings()
            state.monitor.ask_soon(door)

    state.jobs.start((kind, name), title, work, subject)


def _number(key: str, kind: Callable[[str], Any]) -> Any:
    try:
        return kind(request.form.get(key, ""))
    except ValueError:
        raise DoorfaceError("every field needs a number") from None
