"""Visits: the timeline, one visit, and a newcomer's first steps."""

import io
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from flask import Blueprint, Response, abort, request

from doorface.errors import DoorfaceError
from doorface.store.history.amendments import Amendments
from doorface.store.history.formats import write_csv
from doorface.store.history.query import Filter, Page, all_visits, doors_in
from doorface.store.history.visit import Visit
from doorface_trainer.console.pages.common import COUNTS_FRESH_S, console, page
from doorface_trainer.console.state import DoorView
from doorface_trainer.console.words import VERDICTS, local, nameless
from doorface_trainer.console.work.pictures import token_of
from doorface_trainer.doors.own_doors import read_broker
from doorface_trainer.site.history import site_history, timeline
from doorface_trainer.site.learned import learned_record
from doorface_trainer.site.members import Member
from doorface_trainer.site.review import Decision, amendments, readable_decisions
from doorface_trainer.site.settings import read_settings

FILTERS = ("door", "person", "verdict", "from", "to")

pages = Blueprint("visits", __name__)


@dataclass(frozen=True)
class Row:
    visit: Visit
    name: str
    member: Member | None
    picture: str | None
    """Its token, if the site has the picture."""
    correction: str | None
    decision: Decision | None
    """The correction's, if it can still be undone."""


@dataclass(frozen=True)
class Effect:
    """What has come of a decision in Review."""

    unused: list[str] | None
    """Why each file that enrolment leaves out is left out. None until that is known."""
    is_checking: bool
    is_waiting: bool
    """That person's pictures, or the marked strangers, have changes that have not been sent."""


@pages.get("/")
def index() -> Response:
    state, chosen = console(), {key: value for key in FILTERS if (value := request.args.get(key))}
    made = readable_decisions(state.site)
    amended = amendments(state.site, _members(), made)
    try:
        wanted, bad_days = amended.widened(_filter()), None
    except DoorfaceError as error:
        wanted, bad_days = None, error
    found = timeline(state.site, wanted, after=request.args.get("after")) if wanted else Page([], None)
    with site_history(state.site) as history:
        door_names = set(doors_in(history))
    doors: list[DoorView] = []
    with suppress(DoorfaceError):
        doors = state.doors()
    shown = _rows(found.visits, amended, made)
    silent = [each for each in doors if each.news.trouble or each.news.history_trouble or each.is_blind]
    return page(
        "visits.html",
        rows=shown,
        days=[(day, list(of_day)) for day, of_day in groupby(shown, lambda row: local(row.visit.start).date())],
        live=[each for each in doors if each.news.running and each not in silent],
        is_asking=any(each.news.is_asking for each in doors),
        older=found.next,
        chosen=chosen,
        bad_days=bad_days,
        people=sorted(amended.names.items(), key=lambda each: each[1].casefold()),
        door_names=[(name, name) for name in sorted(door_names | {each.door.name for each in doors})],
        verdicts=list(VERDICTS.items()),
        doors=doors,
        silent=silent,
        steps=None if chosen else _first_steps(doors),
        newcomer=next((each.person for each in _members() if not each.is_revoked), None),
        folder=state.site.folder,
    )


@pages.get("/visits/<door>/<visit_id>")
def one(door: str, visit_id: str) -> Response:
    state = console()
    row = next(iter(latest_rows(Filter([door], visit=visit_id), 1)), None) or abort(404)
    is_listed = any(each.name == door for each in state.site.hosts().listed)
    learned = learned_record(state.site, row.member.person.id).pictures if row.member else []
    return page(
        "visit.html",
        row=row,
        is_listed=is_listed,
        everyone=_members(),
        effect=effect_of(row.decision) if row.decision else None,
        is_learned=any(each.name == row.visit.picture for each in learned),
    )


def effect_of(decision: Decision) -> Effect:
    state = console()
    unused, job = state.faces.unused(_members(), decision), state.faces.enrolment.job
    waiting = {
        each.person and each.person.id for each in state.edits.get() if each.kind in ("add", "pictures", "strangers")
    }
    return Effect(
        unused, unused is None and bool(job and not job.error), (decision.person and decision.person.id) in waiting
    )


@pages.get("/visits.csv")
def download() -> Response:
    text, amended = io.StringIO(), amendments(console().site, _members())
    with site_history(console().site) as history:
        write_csv(all_visits(history, amended.widened(_filter())), amended, text)
    headers = {"Content-Disposition": "attachment; filename=visits.csv"}
    return Response(text.getvalue().encode("utf-8-sig"), mimetype="text/csv", headers=headers)


def latest_rows(wanted: Filter, count: int) -> list[Row]:
    made = readable_decisions(console().site)
    amended = amendments(console().site, _members(), made)
    return _rows(timeline(console().site, amended.widened(wanted), count).visits, amended, made)


def _rows(visits: list[Visit], amended: Amendments, made: list[Decision]) -> list[Row]:
    state, everyone = console(), {each.person.id: each for each in _members()}
    pulled, filed = state.pulled.get(COUNTS_FRESH_S), {}
    decided = {name: each for each in made for name in each.files}
    with suppress(DoorfaceError):
        filed = state.filed.get(COUNTS_FRESH_S)

    def row(visit: Visit) -> Row:
        token, correction = token_of(visit.picture), amended.correction(visit)
        return Row(
            visit,
            visit.person or nameless(visit),
            everyone.get(visit.person_id or ""),
            token if pulled.path(token) or token in filed else None,
            correction,
            decided.get(visit.picture) if correction else None,
        )

    return [row(amended.renamed(visit)) for visit in visits]


def _members() -> list[Member]:
    """Everyone in the site, or nobody if their folders cannot be read, so that the visits still show."""
    with suppress(DoorfaceError):
        return console().members.get(COUNTS_FRESH_S)
    return []


def _filter() -> Filter:
    doors, people, verdicts = ([value] if (value := request.args.get(key)) else [] for key in FILTERS[:3])
    try:
        first, last = (date.fromisoformat(text) if (text := request.args.get(key)) else None for key in FILTERS[3:])
    except ValueError:
        raise DoorfaceError("a date must be written with a year of four digits") from None
    if first and last and first > last:
        raise DoorfaceError("the day under From is later than the one under To")
    return Filter(doors, people, verdicts, first, last)


def _first_steps(doors: list[DoorView]) -> dict[str, bool] | None:
    """Whether each step is done. None once a door has recognised someone."""
    site = console().site
    if any(timeline(site, Filter(verdicts=(verdict,)), 1).visits for verdict in ("recognized", "authenticated")):
        return None
    steps = {"camera": bool(doors), "person": any(each.standing.members for each in doors), "visit": False}
    if doors and not any(each.door.camera for each in doors):
        return steps
    has_chosen, broker = False, None
    with suppress(DoorfaceError):
        has_chosen, broker = read_settings(site).pictures is not None, read_broker(site)
    return {"camera": bool(doors), "pictures": has_chosen, **steps, "broker": bool(broker and broker.address)}
