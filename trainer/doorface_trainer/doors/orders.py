"""Takes people out, lets them back, and erases visits. None of it needs a build, and nothing in the folder stops it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone

from doorface.access import changes
from doorface.access.entries import Cleared, Entry, Forgotten, Removed, Revoked, Scheduled, anonymous
from doorface.access.log import NobodyCalled, find
from doorface.access.orders import reinstatement, revocation
from doorface.access.state import state_at
from doorface.bundle.manifest import names
from doorface.errors import DoorfaceError
from doorface.files.names import normal_name, printable
from doorface.publish.suspension import suspension_payload
from doorface.vision.model.events import Person
from doorface_trainer.doors.broker import Notice, leave_suspensions
from doorface_trainer.doors.contact import Contact
from doorface_trainer.doors.fleet import Fleet, in_thread
from doorface_trainer.doors.outcomes import DoorResult, outcomes
from doorface_trainer.enrol.people import person_id
from doorface_trainer.site.following import follow_log
from doorface_trainer.site.history import former_people
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.learned import unlearn_erased
from doorface_trainer.site.members import Member, find_person, read_people
from doorface_trainer.site.people import member_with_folder

# How long a revocation waits for the slower doors' entries, before it goes to those that have answered.
PATIENCE_S = 4.0


@dataclass(frozen=True)
class Order:
    results: list[DoorResult]
    unfinished: str | None = None
    """What could not be done on this workstation."""


def identify(fleet: Fleet, word: str, with_former: bool = False) -> Person:
    """Catches up, and returns whom the word means. It must have meant nobody else before that.

    `with_former` also looks among those whom only the history has.
    """
    site, before = fleet.site, None
    with suppress(DoorfaceError, OSError):
        before = find_person(site, word)
    fleet.catch_up(PATIENCE_S)
    try:
        now = find_person(site, word)
    except NobodyCalled:
        fleet.catch_up()
        # Someone whose removal has not reached every door still has their name at those.
        log, at_doors = site.log.read(), {each for door in fleet.doors for each in fleet.contact(door).log.people()}
        removed = [each for each in {*at_doors, *filter(None, [before])} if log.is_removed(each.id)]
        now = find_person(
            site, word, [*{each.id: each for each in removed}.values()], former_people(site) if with_former else []
        )
    if before and before.id != now.id and before.id in site.log.read().person_ids:
        return find(word, [Person(word, before.id), Person(word, now.id)])
    return now


def guess(fleet: Fleet, word: str) -> Person | None:
    """Outside a site and with a door away, the id that `build` would have given that name."""
    is_complete = all(fleet.contact(door).is_caught_up for door in fleet.doors)
    if is_complete or not fleet.site.bare_hosts or not word.strip() or printable(word) != word:
        return None
    return None if person_id(word) in fleet.site.log.read().person_ids else Person(normal_name(word), person_id(word))


def revoke(fleet: Fleet, person: Person) -> Order:
    _settle_id(fleet, person)
    return _take_out(fleet, person, [revocation(fleet.site.log.read(), person.id, fleet.scope())])


def erase_guest(fleet: Fleet, guest: Member) -> Order:
    """Erases someone whose stay has ended. Their folder stays, so that new dates are all that their return takes."""
    key = guest.person.id
    # An end that only the folder knows must be in the log too, or another copy of the site would bring them back.
    dates = [] if guest.rules == guest.logged_rules else [Scheduled(subject=key, rules=guest.rules)]
    return _take_out(fleet, guest.person, [Revoked(subject=key, is_expired=True), *dates])


def send_waiting(fleet: Fleet) -> dict[Door, str]:
    """Gives every listed door the entries that it lacks. Returns what that changed at each."""

    def send(contact: Contact) -> str:
        before = state_at(contact.log, contact.name)
        fleet.send(contact)
        return changes.describe(contact.log, before, state_at(contact.log, contact.name))

    contacts = map(fleet.contact, fleet.hosts.listed)
    behind = [each.door for each in contacts if each.is_caught_up and not each.leaves_site and each.due()]
    return {door: line for door, line in fleet.each(send, "Sending", behind)[0].items() if line != changes.SAME_PEOPLE}


def remove(fleet: Fleet, person: Person, erase_visits: bool = False) -> Order:
    """Erases them from every door, and deletes their folder and all else here that shows their face or name."""
    _settle_id(fleet, person)
    subject = anonymous(person.id)
    return _take_out(fleet, person, [Removed(subject=subject), *[Forgotten(subject=subject)] * erase_visits])


def reinstate(fleet: Fleet, person: Person) -> Order:
    """A door that is away gets it when it is next linked, unless the person has been revoked again by then."""
    log = fleet.site.log.read()
    if log.is_removed(person.id):
        raise DoorfaceError(f"{names([person])} has been removed; add them afresh")
    fleet.site.log.add([reinstatement(log, person.id, fleet.scope())])
    clearing = in_thread(leave_suspensions, fleet.hosts, person.id, "") if fleet.hosts.mqtt else None

    def tell(contact: Contact) -> str:
        _send(fleet, contact)
        state = state_at(contact.log, contact.name)
        member = state.members.get(person.id)
        if person.id in state.revoked or (member and member.is_suspended):
            raise DoorfaceError(f"it has another revocation of {names([person])}, which was not known here")
        is_back = member and contact.report and member.file not in contact.report.lacking
        return f"reinstated {names([person])}" + ("" if is_back else ", who is back with the next push or install")

    results = fleet.results(tell, "Reinstating")
    return Order(results, str(error) if clearing and (error := clearing.exception()) else fleet.site.log.fault)


def erase_visits(fleet: Fleet, person: Person | None) -> Order:
    """That person's, or with None all. The caller has gathered what the doors have."""
    times = [report.time for door in fleet.doors if (report := fleet.contact(door).report)]
    until = max([datetime.now(timezone.utc), *times])
    entry = Forgotten(subject=anonymous(person.id), time=until) if person else Cleared(time=until)
    fleet.site.log.add([entry])
    unlearn_erased(fleet.site)
    results = fleet.results(lambda contact: _send(fleet, contact, "erased"), "Erasing")
    return Order(results, fleet.site.log.fault)


def expired_guests(fleet: Fleet) -> list[Member]:
    """Those whose stay has ended, by this clock and by every door's that has answered, and who are not erased yet."""
    times = [report.time for door in fleet.doors if (report := fleet.contact(door).report)]
    now = min([datetime.now(timezone.utc), *times])
    known = [each for each in read_people(fleet.site).members if each.logged_rules is not None and not each.is_revoked]
    return [each for each in known if each.rules.has_expired(now, each.zone)]


def _settle_id(fleet: Fleet, person: Person) -> None:
    """Gives an id to a folder that was never applied, so that the doors' lists can follow its person."""
    with suppress(DoorfaceError, OSError):
        member = read_people(fleet.site).with_id(person.id)
        if member and not member.folder.has_id:
            member_with_folder(fleet.site, person.id)
            follow_log(fleet.site)


def _take_out(fleet: Fleet, person: Person, entries: Sequence[Entry]) -> Order:
    """Logs a revocation, tells the broker, and then the doors. The first two outlast a Ctrl-C, and may fail."""
    fleet.site.log.add(entries)
    suspending = in_thread(leave_suspensions, fleet.hosts, person.id, suspension_payload(entries[0].id))
    following = in_thread(follow_log, fleet.site)
    erased = f"revoked and erased {names([person])}"
    done, failed = fleet.each(lambda contact: _send(fleet, contact, erased), "Revoking")
    trouble, unfinished = suspending.exception(), following.exception()
    notices = {} if trouble else suspending.result()
    for door in failed:
        if not (report := fleet.contact(door).report) or not report.problem or report.is_damaged:
            failed[door] += f"; {_meanwhile(person, notices.get(door.name), trouble)}"
    return Order(outcomes(fleet.doors, done, failed), fleet.site.log.fault or (str(unfinished) if unfinished else None))


def _send(fleet: Fleet, contact: Contact, done: str = "") -> str:
    """Sends the log to a door. There is no need to wait, since its daemon reads the log before each frame."""
    fleet.send(contact)
    if contact.report and contact.report.problem:
        raise DoorfaceError(f"it has the order, but: {contact.report.problem}")
    return done


def _meanwhile(person: Person, notice: Notice | None, trouble: BaseException | None) -> str:
    if not notice:
        return f"{names([person])} is NOT suspended there either, since {trouble or 'it is not in the hosts file'}"
    if not notice.is_known:
        return "left a suspension, but the broker has NEVER heard from this device id: check it in the hosts file"
    return "left a suspension, which it applies as soon as it is online"
