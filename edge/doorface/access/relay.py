"""Which entries a site passes on to a door.

Whoever is root on one door can write any entry into its log. So an entry that came from a door goes to another only
if it cannot let more in there, or once the owner has accepted it.
"""

from collections.abc import Iterable, Sequence

from doorface.access import entries as kinds
from doorface.access.entries import Accepted, Entry
from doorface.access.log import Log
from doorface.bundle.manifest import Manifest

_HARMLESS = (kinds.Removed, kinds.Unlearned, kinds.Forgotten, kinds.Cleared, kinds.Learning, Accepted)


def held_back(ours: Log, theirs: Log, door: str) -> list[Entry]:
    """The entries of the site's log that the door lacks, and that need consent."""
    lacking = [each for each in ours.entries if each.id not in theirs.ids]
    if not any(each.heard_from for each in lacking):
        return []
    accepted = {key for each in ours.standing(Accepted, "", door) if not each.heard_from for key in each.entries}
    doubtful = {each.id: each for each in lacking if each.id not in accepted and _is_from_elsewhere(each, door)}
    trusted = theirs.merged(each for each in lacking if each.id not in doubtful)
    passed, held = list[Entry](), list[Entry]()
    for entry in doubtful.values():
        (held if _may_widen(entry, trusted, passed, door) else passed).append(entry)
    return held


def without(log: Log, entries: Iterable[Entry]) -> Log:
    ids = {each.id for each in entries}
    return Log(each for each in log.entries if each.id not in ids) if ids else log


def is_settled_by(manifest: Manifest, entry: Entry) -> bool:
    """Whether pushing this bundle decides the entry's fact anew, whatever the entry says."""
    if isinstance(entry, kinds.Named | kinds.Enrolled | kinds.Scheduled):
        return any(each.id == entry.subject for each in manifest.people)
    return isinstance(entry, kinds.Sent | kinds.Marked) or (isinstance(entry, kinds.Zoned) and bool(manifest.time_zone))


def acceptance(entries: Iterable[Entry], doors: Iterable[str] = ()) -> Accepted:
    return Accepted(doors=tuple(doors), entries=tuple(sorted({each.id for each in entries})))


def _is_from_elsewhere(entry: Entry, door: str) -> bool:
    """Whether it applies at this door, and came from a door. What a door decided for itself alone does not count."""
    is_its_own = entry.heard_from == door and entry.doors == (door,)
    return bool(entry.heard_from) and not is_its_own and (not entry.doors or door in entry.doors)


def _may_widen(entry: Entry, trusted: Log, passed: Sequence[Entry], door: str) -> bool:
    """Judges an entry by its own fact alone, since one that admits nobody today may do so after a reinstatement."""
    if isinstance(entry, _HARMLESS):
        return False
    if isinstance(entry, kinds.Revoked | kinds.Suspended):
        return bool(entry.seen)
    kind, subject = type(entry), entry.subject
    fact = Log([*trusted.about(kind, subject), *(each for each in passed if each.subject == subject)])
    before, after = fact.standing(kind, subject, door), fact.merged([entry]).standing(kind, subject, door)
    is_kept = all(any(_is_as_narrow(new, old) for new in after) for old in before)
    return not (is_kept and _only_restricts(entry, before))


def _only_restricts(entry: Entry, standing: Sequence[Entry]) -> bool:
    """Whether the entry is safe beside those that stand."""
    match entry:
        case kinds.Named():
            return not standing
        case kinds.Assigned():
            # The first list is what gives a door the site's people.
            return bool(standing)
        case kinds.Enrolled(file=None) | kinds.Keyed(key=None):
            return True
        case kinds.Enrolled(origin=origin):
            # Two different faces for one person keep both out.
            origins = {each.origin for each in standing if isinstance(each, kinds.Enrolled)}
            return bool(origins) and origin not in origins
    return isinstance(entry, kinds.Scheduled | kinds.Resembles | kinds.Marked)


def _is_as_narrow(new: Entry, old: Entry) -> bool:
    match new, old:
        case kinds.Scheduled(rules=rules), kinds.Scheduled(rules=earlier):
            return rules.is_within(earlier)
        case kinds.Assigned(people=people), kinds.Assigned(people=listed):
            return listed is None or (people is not None and set(people) <= set(listed))
        case kinds.Resembles(margins=margins), kinds.Resembles(margins=raised):
            return all(margins.get(key, 0) >= margin for key, margin in raised.items())
        case kinds.Enrolled(file=None) | kinds.Keyed(key=None), _:
            return True
    return new.id == old.id
