"""One door: its health, live picture, zone, checks and recordings."""

import base64
from collections.abc import Callable
from typing import Any

import msgspec
from flask import Blueprint, Response, request, url_for
from flask.typing import ResponseReturnValue

from doorface.errors import DoorfaceError
from doorface.link.messages import AcceptScene, Check
from doorface.service import prompts
from doorface.vision.model.watch import largest_face_px
from doorface_trainer.console.condition import condition, remarks
from doorface_trainer.console.pages.common import console, done, door_called, list_of, member_with, page
from doorface_trainer.console.words import sentence
from doorface_trainer.console.work.door_tasks import change_picture, record_person
from doorface_trainer.doors.contact import Contact
from doorface_trainer.doors.own_doors import delete_door, second_camera_of, set_second_camera
from doorface_trainer.site.following import set_list
from doorface_trainer.site.hosts_editing import find_door, forget_door

MAX_RECORDING_DOORS = 3
PICTURE_FIELDS = ("min_face_px", "rotation_deg", "max_fps")
SIDES = ("left", "top", "right", "bottom")
PARTS = {"config": "Settings", "runtime": "Software", "bundle": "People", "broker": "Hub"}

pages = Blueprint("door", __name__, url_prefix="/doors/<name>")


@pages.get("")
def show(name: str) -> Response:
    state, view = console(), door_called(name)
    running, everyone, listed = view.news.running, state.members.get(), list_of(view.door)
    return page(
        "door.html",
        view=view,
        condition=condition(view),
        remarks=remarks(view),
        status=running.status if running else None,
        settings=view.news.service.settings if view.news.service else None,
        second_camera=second_camera_of(view.door) or (running and running.second_source),
        listed=listed,
        was=_version(listed),
        has_changes=any(each.door in (None, name) for each in state.edits.get()),
        everyone=everyone,
        jobs={kind: state.jobs.get(kind, name) for kind in ("check", "settings", "record", "scene")},
        prompts=[prompts.GET_READY, *prompts.MOVEMENTS],
        step_s=prompts.STEP_S,
        sides=SIDES,
        picture_fields=PICTURE_FIELDS,
        parts=PARTS,
    )


@pages.get("/picture")
def picture(name: str) -> ResponseReturnValue:
    state = console()
    door = find_door(state.site, name)
    if not state.monitor.news(door).running:
        return {}
    is_second = bool(request.args.get("second"))
    try:
        report, content = state.live_pictures.next(state.monitor.fleet().contact(door), is_second)
    except DoorfaceError as error:
        return {"problem": sentence(error, state.site.folder)}
    image = f"data:image/jpeg;base64,{base64.b64encode(content).decode()}"
    return {"image": image, "faces": [] if is_second else msgspec.to_builtins(report.faces)}


@pages.post("/people")
def save_people(name: str) -> ResponseReturnValue:
    site = console().site
    with site.editing():
        if request.form.get("was") != _version(list_of(find_door(site, name))):
            raise DoorfaceError("this list was changed elsewhere meanwhile; reload the page to see it")
        set_list(
            site, name, None if request.form.get("who") == "everyone" else frozenset(request.form.getlist("person"))
        )
    return done("Saved. Anyone whom you added waits in Changes.")


@pages.post("/check")
def check(name: str) -> ResponseReturnValue:
    _start("check", name, "Checking the door", lambda contact: contact.ask(Check())[0])
    return done()


@pages.post("/zone")
def save_zone(name: str) -> ResponseReturnValue:
    left, top, right, bottom = zone = [round(_number(side, float) / 100, 4) for side in SIDES]
    if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
        raise DoorfaceError("the zone must lie in the picture, with left before right and top before bottom")
    return _change(name, {"zone": zone})


@pages.post("/settings")
def save_settings(name: str) -> ResponseReturnValue:
    """Sends only what was edited, so that it undoes nothing that another tab has saved."""
    form, running = request.form, door_called(name).news.running
    values = {key: _number(key, int) for key in PICTURE_FIELDS if form.get(key) != form.get(f"was-{key}")}
    if running and (size := running.status.frame_size) and values.get("min_face_px", 0) > largest_face_px(size):
        raise DoorfaceError(
            f"the smallest face can be {largest_face_px(size)} pixels at most, for one to fit the picture"
        )
    return _change(name, values) if values else done("Nothing was changed.")


@pages.post("/record")
def record(name: str) -> ResponseReturnValue:
    person = member_with(request.form.get("person", "")).person
    _start("record", name, f"Recording {person.name}", lambda contact: record_person(contact, person.id), person)
    return done(go=url_for(".show", name=name))


@pages.app_template_global()
def recording_doors() -> list[str]:
    """The first few that can record someone now."""
    return [each.door.name for each in console().doors() if each.can_record][:MAX_RECORDING_DOORS]


@pages.post("/accept-scene")
def accept(name: str) -> ResponseReturnValue:
    _start("scene", name, "Accepting the new view", lambda contact: contact.ask(AcceptScene())[0])
    return done()


@pages.post("/remove-second-camera")
def remove_second_camera(name: str) -> ResponseReturnValue:
    set_second_camera(console().site, name, None)
    return done(f"{name} is starting with one camera.")


@pages.post("/forget")
def forget(name: str) -> ResponseReturnValue:
    site = console().site
    if (door := find_door(site, name)).camera:
        delete_door(site, door)
    else:
        forget_door(site, name)
    return done(f"{name} is off the list.", url_for("doors.index"))


def _change(name: str, values: dict[str, object]) -> ResponseReturnValue:
    _start("settings", name, "Waiting for the door to confirm", lambda contact: change_picture(contact, values))
    return done()


def _start(kind: str, name: str, title: str, task: Callable[[Contact], object], subject: object = None) -> None:
    state = console()
    contact = state.monitor.fleet().contact(find_door(state.site, name))

    def work(_progress: object) -> object:
        try:
            return task(contact)
        finally:
            state.note_news()

    state.jobs.start((kind, name), title, work, subject)


def _version(people: frozenset[str] | None) -> str:
    return "*" if people is None else " ".join(sorted(people))


def _number(key: str, kind: Callable[[str], Any]) -> Any:
    try:
        return kind(request.form.get(key, ""))
    except ValueError:
        raise DoorfaceError("every field needs a number") from None
