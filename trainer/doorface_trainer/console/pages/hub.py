"""The choices for this machine's doors: pictures of visitors, the broker, and the hub's blueprints."""

from flask import Blueprint, Response, abort, request, send_file
from flask.typing import ResponseReturnValue

from doorface.errors import DoorfaceError
from doorface_trainer.console import home_assistant
from doorface_trainer.console.pages.common import console, done, page
from doorface_trainer.console.work.hub import connect_broker, typed_broker
from doorface_trainer.doors.own_doors import Broker, event_secret, read_broker, set_broker, set_pictures
from doorface_trainer.site.settings import read_settings

pages = Blueprint("hub", __name__, url_prefix="/hub")


@pages.get("")
def show() -> Response:
    state, folder = console(), home_assistant.blueprints_folder()
    doors = [each for each in state.doors() if each.process]
    return page(
        "hub.html",
        doors=doors,
        secrets={each.door.name: event_secret(each.door) for each in doors},
        pictures=read_settings(state.site).pictures,
        broker=read_broker(state.site) or Broker(),
        is_app=home_assistant.is_app(),
        blueprints=list(home_assistant.blueprints()),
        has_blueprints=folder and home_assistant.has_blueprints(folder),
        can_install=bool(folder),
    )


@pages.post("/pictures")
def pictures() -> ResponseReturnValue:
    set_pictures(console().site, are_kept := request.form.get("pictures") == "yes")
    return done("The doors are restarting, to keep pictures." if are_kept else "The doors are to keep no pictures.")


@pages.post("/broker")
def connect() -> ResponseReturnValue:
    typed = (request.form.get(key, "") for key in ("address", "username", "password"))
    if not (broker := home_assistant.hubs_broker() if "hubs" in request.form else typed_broker(*typed)):
        raise DoorfaceError("Home Assistant has no broker of its own; install its Mosquitto app, or give yours here")
    connect_broker(console().site, broker)
    return done("The broker took a test message. The doors are restarting, to connect to it.")


@pages.post("/no-broker")
def disconnect() -> ResponseReturnValue:
    set_broker(console().site, Broker())
    return done("The doors are restarting, without a broker.")


@pages.get("/blueprints/<name>")
def blueprint(name: str) -> Response:
    return send_file(home_assistant.blueprints().get(name) or abort(404), "text/yaml", as_attachment=True)


@pages.post("/blueprints")
def install() -> ResponseReturnValue:
    home_assistant.install_blueprints(home_assistant.blueprints_folder() or abort(404))
    return done("Installed. If automations use them already, reload the automations.")
