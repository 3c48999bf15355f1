"""The log in words: who changed what and when, and when each door confirmed it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from doorface.access import entries as kinds
from doorface.access.entries import Entry, PersonEntry, anonymous
from doorface.access.log import Log
from doorface.bundle.manifest import names
from doorface.bundle.rules import Rules
from doorface_trainer.doors.standing import read_standing
from doorface_trainer.site.folder import Site


@dataclass(frozen=True)
class Decision:
    entry: Entry
    person_id: str | None
    person: str | None
    what: str
    confirmed: dict[str, datetime | None]
    """By door, of those that it applies to."""


def decisions(site: Site, last: int | None = None) -> list[Decision]:
    """The oldest first."""
    log = site.log.read()
    standings = {door.name: read_standing(site, door.name) for door in site.hosts().listed}
    ids = {anonymous(key): key for key in log.person_ids}
    found: list[Decision] = []
    for entry in sorted(log.entries, key=lambda each: each.time)[::-1]:
        key = ids.get(anonymous(entry.subject), entry.subject) if isinstance(entry, PersonEntry) else None
        who = None if not key or log.is_removed(key) else log.person(key).name
        # A removal has erased the name, and the start of the id tells one such person from another.
        if what := _words(log, entry, who or f"person {anonymous(entry.subject)[2:6]}"):
            doors = [door for door in standings if door in entry.doors or not entry.doors]
            found.append(
                Decision(entry, key, who, what, {door: standings[door].confirmed(log, entry) for door in doors})
            )
        if len(found) == last:
            break
    return found[::-1]


def in_words(log: Log, entries: Iterable[Entry]) -> list[str]:
    """What these entries of the log decide, each sentence once."""
    found = (_words(log, each, log.person(each.subject).name) for each in entries)
    return list(dict.fromkeys(filter(None, found)))


def _words(log: Log, entry: Entry, who: str) -> str | None:
    """None for an entry that only goes with another, such as a new person's name, or that repeats an earlier one."""
    match entry:
        case kinds.Named() if entry.seen:
            earlier = {each.name for each in log.about(kinds.Named, entry.subject) if each.id in entry.seen}
            if not entry.name:
                return f"Renamed {who}"
            return (
                f"Renamed {min(filter(None, old))} to {entry.name}" if (old := earlier - {entry.name, None}) else None
            )
        case kinds.Enrolled(file=None):
            return f"Took {who} off"
        case kinds.Enrolled():
            before = [each for each in log.about(kinds.Enrolled, entry.subject) if each.id in entry.seen and each.file]
            if {each.file for each in before} == {entry.file}:
                return None
            if any(each.origin != entry.origin for each in before):
                return f"Replaced the face of {who}"
            return f"Updated the pictures of {who}" if before else f"Added {who}"
        case kinds.Learned():
            return f"Updated what was learned of {who} from their visits (pictures: {len(entry.pictures)})"
        case kinds.Unlearned():
            return f"Took back {len(entry.pictures)} of the pictures learned of {who}"
        case kinds.Learning():
            return f"Turned learning from visits {'on' if entry.is_on else 'off'}"
        case kinds.Scheduled():
            replaced = [each.rules for each in log.about(kinds.Scheduled, entry.subject) if each.id in entry.seen]
            if any(each != entry.rules for each in replaced or [Rules()]):
                return f"Let {who} come {entry.rules.describe()}"
        case kinds.Revoked():
            return f"Erased {who}, whose stay had ended" if entry.is_expired else f"Revoked {who}"
        case kinds.Suspended() | kinds.Reinstated() | kinds.Removed():
            return f"{type(entry).__name__} {who}"
        case kinds.Sent():
            return f"{'Rolled back to' if entry.is_rollback else 'Sent'} {entry.bundle}"
        case kinds.Marked():
            return "Changed the marked strangers"
        case kinds.Zoned():
            return f"Set the time zone to {entry.time_zone}"
        case kinds.Assigned():
            people = [log.person(key) for key in entry.people or () if not log.is_removed(key)]
            return f"Gave {entry.doors[0]} to {'everyone' if entry.people is None else names(people)}"
        case kinds.Adjusted():
            return f"Set {entry.subject} {'as the config has it' if entry.is_dropped else f'to {entry.value}'}"
        case kinds.Keyed():
            return f"{'Added' if entry.key else 'Removed'} the key {entry.subject}"
        case kinds.Forgotten():
            return f"Erased the visits of {who}"
        case kinds.Cleared():
            return "Erased all visits"
        case kinds.Accepted():
            return "Accepted changes that came from a door"
    return None
