"""Review: saying who the doors' pictures show."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from flask import Blueprint, Response, abort, request, url_for
from flask.typing import ResponseReturnValue

from doorface.access.log import called
from doorface.errors import DoorfaceError
from doorface.store.erasing import tagged_id
from doorface.vision.model.events import Person
from doorface_trainer.console.pages.common import COUNTS_FRESH_S, console, done, jpeg, member_with, page
from doorface_trainer.console.pages.visits import effect_of
from doorface_trainer.console.words import counted
from doorface_trainer.console.work.faces import often_missed
from doorface_trainer.console.work.pictures import Pulled
from doorface_trainer.enrol.people import is_video
from doorface_trainer.enrol.photo import read_photo, to_jpeg
from doorface_trainer.site.following import follow_log
from doorface_trainer.site.learned import key_of, note_considered, unlearn
from doorface_trainer.site.pulled import Item, refresh_contact_sheet
from doorface_trainer.site.review import Decision, add_new_person, confirm_resident, decisions, mark_stranger, undo

MAX_CARDS, MAX_PICTURES, MAX_DECISIONS = 20, 40, 8
PICTURE_SIDE_PX = 480

pages = Blueprint("review", __name__)


@dataclass(frozen=True)
class Card:
    kind: str
    """`visitor`, `unclear`, `named` or `clips`."""
    items: dict[str, Item]
    """Those shown, by token. A decision covers no others."""
    total: int
    person: Person | None = None
    """Whom it resembles, whom the doors named, or whom it was recorded as."""
    misses: int = 0
    """If it resembles a resident who is often missed, how many unnamed pictures do."""


@pages.get("/review")
def index() -> Response:
    state = console()
    pulled, everyone = state.pulled.get(0), state.members.get()
    people = {each.person.id: each.person for each in everyone}
    is_named, is_fresh = request.args.get("show") == "named", True
    if is_named:
        cards = _named_cards(pulled, people)
    else:
        visitors, is_fresh = state.faces.unnamed_visitors(pulled)
        cards, missed = _clip_cards(pulled, people), often_missed(visitors, pulled)
        for each in visitors:
            alike = people.get(each.resembles.id) if each.resembles else None
            card = _card("visitor" if each.is_clear else "unclear", each.tokens, pulled, alike)
            cards.append(replace(card, misses=missed.get(alike.id, 0)) if alike else card)
        cards.sort(key=lambda card: -card.misses)
    standing = [each for each in decisions(state.site) if not each.person or each.person.id in people]
    reports = [each.news.service for each in state.doors() if each.news.service]
    skip = request.args.get("skip", 0, int)
    skip = skip if 0 < skip < len(cards) else 0
    return page(
        "review.html",
        cards=cards[skip : skip + MAX_CARDS],
        skip=skip,
        more=max(0, len(cards) - skip - MAX_CARDS),
        is_named=is_named,
        sorting=None if is_fresh else state.faces.visitors.job,
        everyone=everyone,
        people=people,
        decisions=[(each, effect_of(each)) for each in standing[::-1][:MAX_DECISIONS]],
        keeps_none=bool(reports) and not any(each.settings.get("sightings") for each in reports),
        has_own_doors=any(each.door.camera for each in state.doors()),
        is_video=is_video,
    )


@pages.post("/review/<any(resident, stranger, new):kind>")
def decide(kind: str) -> ResponseReturnValue:
    site, paths = console().site, _chosen()
    if kind == "stranger":
        decision = mark_stranger(site, paths)
    elif kind == "new":
        decision = add_new_person(site, paths, request.form.get("name", ""))
    elif person_id := request.form.get("person"):
        decision = confirm_resident(site, paths, member_with(person_id).person)
    else:
        raise DoorfaceError("choose who it is")
    return done(_said(decision), undo=url_for(".take_back", decision_id=decision.id))


@pages.post("/review/delete")
def delete() -> ResponseReturnValue:
    site, paths = console().site, _chosen()
    with site.editing():
        for path in paths:
            path.unlink(missing_ok=True)
            if person_id := tagged_id(path):
                unlearn(site, person_id, [key_of(path.name)])
        note_considered(site, [key_of(path.name) for path in paths if tagged_id(path)])
        refresh_contact_sheet(site)
    return done(f"Deleted {counted(paths, 'picture')}.")


@pages.post("/review/undo/<decision_id>")
def take_back(decision_id: str) -> ResponseReturnValue:
    _, deleted = undo(console().site, decision_id)
    follow_log(console().site)
    if deleted:
        return done(f"The decision is taken back, but {counted(deleted, 'deleted picture')} cannot be restored.")
    return done("Undone.")


@pages.get("/pictures/<token>.jpg")
def picture(token: str) -> Response:
    """Serves a door's picture. It is encoded anew, so that no byte from a door reaches the browser."""
    state = console()
    path = state.pulled.get(COUNTS_FRESH_S).path(token)
    if not (path and path.exists()):
        path = state.filed.get(COUNTS_FRESH_S).get(token) or state.pulled.get(0).path(token) or abort(404)
    return jpeg(to_jpeg(read_photo(path, PICTURE_SIDE_PX), PICTURE_SIDE_PX))


def _chosen() -> list[Path]:
    return console().pulled.get(0).paths(request.form.getlist("picture"))


def _said(decision: Decision) -> str:
    if not decision.person:
        return "Marked as a stranger."
    return f"Added {decision.person.name}." if decision.kind == "new" else f"Saved as {decision.person.name}."


def _card(kind: str, tokens: list[str], pulled: Pulled, person: Person | None) -> Card:
    return Card(kind, {token: pulled.items[token] for token in tokens[:MAX_PICTURES]}, len(tokens), person)


def _named_cards(pulled: Pulled, people: dict[str, Person]) -> list[Card]:
    """The newest first."""
    named = defaultdict(list)
    for token, item in sorted(pulled.items.items(), key=lambda each: str(each[1].time or ""), reverse=True):
        if item.person_id and token not in pulled.recorded_as:
            named[item.person_id].append(token)
    return [_card("named", tokens, pulled, people[key]) for key, tokens in named.items() if key in people]


def _clip_cards(pulled: Pulled, people: dict[str, Person]) -> list[Card]:
    """A clip that has no id was recorded before its person came to the door, and goes by the name."""
    clips = defaultdict(list)
    for token, name in pulled.recorded_as.items():
        key = pulled.items[token].person_id
        owners = [people[key]] if key in people else called(name, people.values())
        clips[owners[0] if owners else Person(name, "")].append(token)
    return [_card("clips", tokens, pulled, person) for person, tokens in clips.items()]
