"""What the site has learned from visits: a person's pictures, taking them back, and the switch."""

from dataclasses import dataclass

from flask import Blueprint
from flask.typing import ResponseReturnValue

from doorface.access.state import learned_for
from doorface.errors import DoorfaceError
from doorface.store.history.query import Filter
from doorface_trainer.console.pages.common import console, done, member_with
from doorface_trainer.console.words import counted
from doorface_trainer.console.work.pictures import token_of
from doorface_trainer.site.history import timeline
from doorface_trainer.site.learned import LearnedPicture, follow_switch, learned_record, unlearn
from doorface_trainer.site.members import Member, logged_faces
from doorface_trainer.site.settings import change_settings, read_settings

pages = Blueprint("learned", __name__)


@dataclass(frozen=True)
class Shown:
    picture: LearnedPicture
    token: str
    has_visit: bool
    """The history still has it."""


@dataclass(frozen=True)
class LearnedView:
    pictures: list[Shown]
    """The newest first."""
    is_on: bool
    has_look_alike: bool
    from_elsewhere: int
    """How many pictures another copy of the site has sent, if the doors use those."""


def learned_of(member: Member) -> LearnedView:
    site, key = console().site, member.person.id
    log, record = site.log.read(), learned_record(site, key)
    logged = next((learned_for(log, key, each.file) for each in logged_faces(log, key)[-1:] if each.file), None)
    shown = [
        Shown(each, token_of(each.name), bool(timeline(site, Filter([each.door], visit=each.visit), 1).visits))
        for each in reversed(record.pictures)
    ]
    is_foreign = logged and not {*logged.pictures} <= {each.key for each in record.pictures}
    elsewhere = len(logged.pictures) if logged and is_foreign else 0
    return LearnedView(shown, read_settings(site).learning, record.has_look_alike, elsewhere)


@pages.post("/people/<person_id>/learned/<key>/delete")
def delete(person_id: str, key: str) -> ResponseReturnValue:
    site, person_id = console().site, member_with(person_id).person.id
    if not (count := unlearn(site, person_id, [key])):
        raise DoorfaceError("that picture has gone already, perhaps in another window")
    return done("Deleted." if count == 1 else f"Deleted, with {counted(count - 1, 'picture')} learned through it.")


@pages.post("/people/<person_id>/learned/delete")
def delete_all(person_id: str) -> ResponseReturnValue:
    unlearn(console().site, member_with(person_id).person.id)
    return done("Deleted.")


@pages.post("/learning/<any(on, off):to>")
def switch(to: str) -> ResponseReturnValue:
    site = console().site
    with site.editing():
        # First, so that this counts as a change even if another copy of the site has just made the opposite one.
        follow_switch(site)
        change_settings(site, {"learning": to == "on"})
        follow_switch(site)
    return done(f"Learning is {to}.")
