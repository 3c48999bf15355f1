"""One person: their pictures, hours and name, and removing them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from flask import Blueprint, Response, abort, request, url_for
from flask.typing import ResponseReturnValue

from doorface.access.state import state_at
from doorface.errors import DoorfaceError
from doorface.store.history.query import Filter
from doorface_trainer.console.pages.common import COUNTS_FRESH_S, console, done, jpeg, list_of, member_with, page
from doorface_trainer.console.pages.hours_form import DAYS, hours_rows, rules_from
from doorface_trainer.console.pages.learned import learned_of
from doorface_trainer.console.pages.visits import latest_rows
from doorface_trainer.console.upload import Upload
from doorface_trainer.console.work.pictures import token_of
from doorface_trainer.doors import orders
from doorface_trainer.doors.fleet import Fleet
from doorface_trainer.enrol.outcome import Enrolment
from doorface_trainer.enrol.people import is_video
from doorface_trainer.enrol.poses import DIRECTIONS
from doorface_trainer.enrol.subject import Group
from doorface_trainer.enrol.verdicts import FileVerdict
from doorface_trainer.site.following import rename as rename_person
from doorface_trainer.site.members import Member
from doorface_trainer.site.people import add_file, delete_file, set_rules
from doorface_trainer.site.progress import Progress
from doorface_trainer.site.review import choose_face

MAX_UPLOAD_BYTES = 2 * 10**9
MAX_FILES_SHOWN = 200

pages = Blueprint("person", __name__, url_prefix="/people/<person_id>")


@dataclass(frozen=True)
class File:
    token: str
    path: Path
    verdict: FileVerdict | None
    """None until the file has been looked at."""
    can_delete: bool


@pages.get("")
def show(person_id: str) -> Response:
    state, member = console(), member_with(person_id)
    enrolments, is_fresh = state.faces.enrolments(state.members.get())
    enrolment, outcome = enrolments.get(person_id), state.faces.enrolment.value
    pairs = [(each.first, each.second) for each in outcome.alike] if outcome else []
    files = sorted(_files(member, enrolment), key=lambda each: bool(each.verdict and each.verdict.views))
    return page(
        "person.html",
        member=member,
        enrolment=enrolment if member.folder.sources else None,
        reading=None if is_fresh or not member.folder.sources else state.faces.enrolment.job,
        files=files[:MAX_FILES_SHOWN],
        file_count=len(files),
        alike=[other for pair in pairs if member.person in pair for other in pair if other != member.person],
        doors=_at_doors(member),
        learned=learned_of(member),
        is_waiting=any(each.person == member.person for each in state.edits.get()),
        visits=latest_rows(Filter(people=[person_id]), 3),
        hours=hours_rows(member.rules),
        days=DAYS,
        directions=DIRECTIONS,
        max_bytes=MAX_UPLOAD_BYTES,
        is_video=is_video,
    )


@pages.get("/portrait.jpg")
def portrait(person_id: str) -> Response:
    enrolment = _enrolment(person_id)
    return jpeg(enrolment.picture if enrolment else None)


@pages.get("/files/<token>.jpg")
def file_picture(person_id: str, token: str) -> Response:
    verdict = _file(member_with(person_id, COUNTS_FRESH_S), token).verdict
    return jpeg(verdict.picture if verdict else None)


@pages.post("/files")
def upload(person_id: str) -> ResponseReturnValue:
    """The body is one file. It is streamed to the disk, and kept only if all of it arrives."""
    body = Upload(request.environ, MAX_UPLOAD_BYTES)
    try:
        add_file(console().site, person_id, request.args.get("name", ""), cast(IO[bytes], body))
    except DoorfaceError:
        # A browser that is cut off while it sends never reads the reason.
        while body.read(2**20):
            pass
        raise
    return done()


@pages.post("/files/<token>/delete")
def remove_file(person_id: str, token: str) -> ResponseReturnValue:
    path = _file(member_with(person_id), token).path
    delete_file(console().site, person_id, path)
    return done("Deleted.")


@pages.get("/faces/<fingerprint>.jpg")
def face_picture(person_id: str, fingerprint: str) -> Response:
    shown = (face for group in _choices(person_id) for face in group if face.fingerprint == fingerprint)
    return jpeg(next((face.picture for face in shown), None))


@pages.post("/faces/<fingerprint>")
def choose(person_id: str, fingerprint: str) -> ResponseReturnValue:
    """Says which of two faces is the person. With `both`, the other's files are confirmed as theirs too."""
    choices, enrolment = _choices(person_id), _enrolment(person_id)
    chosen = next((group for group in choices if any(face.fingerprint == fingerprint for face in group)), None)
    if not chosen or not enrolment:
        raise DoorfaceError("the pictures have changed meanwhile, perhaps in another window")
    others = {face.file for group in choices for face in group} - {face.file for face in chosen}
    confirmed = [file.relative_to(enrolment.folder) for file in sorted(others)] if "both" in request.form else []
    choose_face(console().site, person_id, fingerprint, confirmed)
    return done("Saved.")


@pages.post("/hours")
def save_hours(person_id: str) -> ResponseReturnValue:
    site, rules = console().site, rules_from(request.form)
    with site.editing():
        if request.form.get("was") != member_with(person_id).rules.describe():
            raise DoorfaceError("these hours were changed elsewhere meanwhile; reload the page to see them")
        set_rules(site, person_id, rules)
    return done("Saved. The doors get it when you send the changes.")


@pages.post("/name")
def rename(person_id: str) -> ResponseReturnValue:
    return done(f"Renamed to {rename_person(console().site, person_id, request.form.get('name', '')).name}.")


@pages.post("/remove")
def remove(person_id: str) -> ResponseReturnValue:
    person, erase_visits = member_with(person_id).person, "visits" in request.form
    _order(person_id, f"Removing {person.name}", lambda fleet: orders.remove(fleet, person, erase_visits))
    return done(go=url_for("people.index"))


@pages.post("/erase-guest")
def erase(person_id: str) -> ResponseReturnValue:
    member = member_with(person_id)
    if not member.has_expired:
        raise DoorfaceError(f"the stay of {member.person.name} has not ended")
    _order(person_id, f"Erasing {member.person.name}", lambda fleet: orders.erase_guest(fleet, member))
    return done(go=url_for("people.index"))


@pages.post("/reinstate")
def reinstate(person_id: str) -> ResponseReturnValue:
    person = member_with(person_id).person
    _order(person_id, f"Letting {person.name} back", lambda fleet: orders.reinstate(fleet, person))
    return done()


def _order(person_id: str, title: str, give: Callable[[Fleet], orders.Order]) -> None:
    state = console()

    def work(progress: Progress) -> None:
        try:
            if unfinished := give(state.monitor.fleet(progress)).unfinished:
                raise DoorfaceError(unfinished)
        finally:
            state.note_news()

    state.jobs.start(("remove", person_id), title, work)


def _enrolment(person_id: str) -> Enrolment | None:
    outcome, member = console().faces.enrolment.value, member_with(person_id, COUNTS_FRESH_S)
    return next((each for each in (outcome.enrolments if outcome else ()) if each.person.id == member.person.id), None)


def _choices(person_id: str) -> Sequence[Group]:
    return enrolment.selection.choices if (enrolment := _enrolment(person_id)) else ()


def _files(member: Member, enrolment: Enrolment | None) -> list[File]:
    """Verdicts are matched by the path within the folder, which a new name does not change."""
    folder, sources = member.folder, set(member.folder.sources)
    verdicts = {each.file.relative_to(enrolment.folder): each for each in enrolment.verdicts} if enrolment else {}
    inside = {path: path.relative_to(folder.path) for path in (*folder.sources, *folder.other_files)}
    return [File(token_of(str(own)), path, verdicts.get(own), path in sources) for path, own in inside.items()]


def _file(member: Member, token: str) -> File:
    files = _files(member, _enrolment(member.person.id))
    return next((each for each in files if each.token == token), None) or abort(404)


def _at_doors(member: Member) -> dict[str, list[str]]:
    """The doors' names, by what each holds of the person.

    They are as they are now (`current`), in an `earlier` version, `unerased` although they should be gone, `absent`
    for now, or `unlisted`, which is absent because the door is limited to others.
    """
    state, key = console(), member.person.id
    log, is_edited = state.site.log.read(), any(each.person == member.person for each in state.edits.get(0))
    found = dict[str, list[str]](current=[], earlier=[], unerased=[], absent=[], unlisted=[])
    for view in state.doors():
        wanted, held = state_at(log, view.door.name).members.get(key), view.standing.holds(key)
        is_current = wanted and held == wanted.digest and wanted.rules == member.rules and not is_edited
        if held:
            kind = "unerased" if key in view.unconfirmed else "current" if is_current else "earlier"
        else:
            kind = "absent" if (listed := list_of(view.door)) is None or key in listed else "unlisted"
        found[kind].append(view.door.name)
    return found
