"""Adding a camera, which makes a door that the console runs, and giving such a door another or a second."""

from collections.abc import Sequence

from flask import Blueprint, Response, abort, request, url_for
from flask.typing import ResponseReturnValue
from slugify import slugify

from doorface.cameras.source import Source
from doorface.errors import DoorfaceError
from doorface_trainer.console.pages.common import console, done, jpeg, page
from doorface_trainer.console.work.cameras import OnvifCamera, try_camera
from doorface_trainer.console.work.jobs import Job
from doorface_trainer.doors.cameras import onvif
from doorface_trainer.doors.cameras.addresses import MAKES, own_cameras, pasted_source, sources_of_make
from doorface_trainer.doors.cameras.trial import Trial
from doorface_trainer.doors.own_doors import set_camera, set_second_camera
from doorface_trainer.enrol import background
from doorface_trainer.site.settings import read_settings

_TRYING, _SEARCHING = ("try camera",), ("search cameras",)

pages = Blueprint("cameras", __name__, url_prefix="/add-camera")


@pages.get("")
def show() -> Response:
    state, job = console(), _trial(request.args.get("job"))
    names = {door.name for door in state.site.hosts().listed}
    is_second = bool(request.args.get("door") and request.args.get("second"))
    return page(
        "add_camera.html",
        job=job,
        search=state.jobs.get(*_SEARCHING),
        own=own_cameras(is_second),
        is_second=is_second,
        makes=MAKES,
        door=request.args.get("door"),
        suggested="" if "front-door" in names else "Front door",
    )


@pages.post("/search")
def search() -> ResponseReturnValue:
    console().jobs.start(_SEARCHING, "Searching", lambda progress: background.call(onvif.search, progress=progress))
    return done()


@pages.post("/try")
def attempt() -> ResponseReturnValue:
    state, camera = console(), _chosen()
    job = state.jobs.start(
        _TRYING,
        "Trying the camera",
        lambda progress: background.call(try_camera, state.site.folder, camera, progress=progress),
    )
    return done(show=url_for(".show", job=job.id, door=request.form.get("door"), second=request.form.get("second")))


@pages.get("/<job_id>/<int:number>.jpg")
def picture(job_id: str, number: int) -> Response:
    job = _trial(job_id)
    return jpeg(job.result[number].picture) if job and job.result and number < len(job.result) else abort(404)


@pages.post("/save")
def save() -> ResponseReturnValue:
    site, job, number = console().site, _trial(request.form.get("job")), request.form.get("stream", -1, int)
    if not job or not job.result or number not in range(len(job.result)):
        raise DoorfaceError("another camera has been tried since; please test this one again")
    if request.form.get("second"):
        name = request.form.get("door", "")
        set_second_camera(site, name, job.result[number].source)
        return done(f"{name} is starting with both cameras.", url_for("door.show", name=name))
    with site.editing():
        listed = {door.name.lower() for door in site.hosts().listed}
        name = request.form.get("door") or slugify(request.form.get("name", ""), max_length=64)
        if not name:
            raise DoorfaceError("give the door a name with a letter or a digit in it")
        if name in listed and not request.form.get("door"):
            raise DoorfaceError(f"the site already has a door called {name}")
        set_camera(site, name, job.result[number].source)
    is_first = not listed and read_settings(site).pictures is None
    return done(f"{name} is starting.", url_for("visits.index") if is_first else url_for("door.show", name=name))


def _trial(job_id: str | None) -> Job[list[Trial]] | None:
    job = console().jobs.get(*_TRYING)
    return job if job and job.id == job_id else None


def _chosen() -> Sequence[Source] | OnvifCamera:
    """The camera that the form describes. A file is refused, so that a browser cannot read this machine's files."""
    form = request.form
    way, username, password = form.get("way", ""), form.get("username", ""), form.get("password", "")
    if way.startswith("own ") and way.removeprefix("own ") in own_cameras(bool(form.get("second"))):
        return [Source.parse(way.removeprefix("own "))]
    if way.startswith("found "):
        return OnvifCamera(way.removeprefix("found "), username, password)
    if way == "make" and form.get("make") == "onvif":
        return OnvifCamera(form.get("host", ""), username, password)
    if way == "make":
        return sources_of_make(form.get("make", ""), form.get("host", ""), username, password)
    if way != "pasted":
        raise DoorfaceError("choose a camera")
    if "://" not in (address := form.get("address", "")):
        raise DoorfaceError("the address must start with rtsp:// or http://")
    return [pasted_source(address, username, password)]
