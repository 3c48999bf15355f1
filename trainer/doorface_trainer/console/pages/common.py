"""What the pages share."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from flask import Response, abort, current_app, render_template

from doorface.errors import DoorfaceError
from doorface_trainer.console.condition import condition
from doorface_trainer.console.state import Console, DoorView
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.lists import read_list
from doorface_trainer.site.members import Member
from doorface_trainer.site.recorded import site_record
from doorface_trainer.site.settings import read_settings

# The menu's counts may be this old. An action in the console renews them at once.
COUNTS_FRESH_S = 5.0


def console() -> Console:
    found: Console = current_app.extensions["console"]
    return found


def page(template: str, **values: Any) -> Response:
    """Renders a page with the menu's counts. A count that cannot be read is left out; its own page says why."""
    state = console()
    readers: dict[str, Callable[[], object]] = {
        "name": lambda: read_settings(state.site).name,
        "review": lambda: len(state.pulled.get(COUNTS_FRESH_S).unnamed),
        "doors": lambda: sum(condition(each).tone in ("bad", "warn") for each in state.doors()),
        "changes": lambda: len(state.edits.get(COUNTS_FRESH_S)),
    }
    menu: dict[str, object] = dict.fromkeys(readers)
    for key, read in readers.items():
        with suppress(DoorfaceError, OSError):
            menu[key] = read()
    html = render_template(template, menu=menu, is_demo=state.is_demo, **values)
    # A file's name need not be UTF-8.
    return Response(html.encode(errors="replace"), mimetype="text/html")


def done(
    message: str | None = None, go: str | None = None, undo: str | None = None, show: str | None = None
) -> dict[str, str | None]:
    """An action's answer: what to tell the user, where to take them, and what to post to take it back.

    `show` is another address of the same page, which keeps what was typed.
    """
    return {"message": message, "go": go, "undo": undo, "show": show}


def jpeg(content: bytes | None) -> Response:
    return Response(content, mimetype="image/jpeg") if content else abort(404)


def member_with(person_id: str, max_age_s: float = 0) -> Member:
    return next((each for each in console().members.get(max_age_s) if each.person.id == person_id), None) or abort(404)


def list_of(door: Door) -> frozenset[str] | None:
    """The ids of those who may use a door. None is everyone."""
    if door.people is None:
        return None
    state = console()
    people, record = [each.person for each in state.members.get()], site_record(state.site).lists.get(door.name)
    return read_list(door, state.site.log.read(), people, record).people


def door_called(name: str) -> DoorView:
    return next((each for each in console().doors() if each.door.name == name), None) or abort(404)
