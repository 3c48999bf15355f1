"""The difference between two states of a door, in words."""

from doorface.access.log import Log
from doorface.access.state import Member, State
from doorface.bundle.manifest import Manifest
from doorface.files.names import printable

SAME_PEOPLE = "same people"


def added(before: State, after: State) -> list[Member]:
    return [member for key, member in after.members.items() if key not in before.members]


def describe(log: Log, before: State, after: State, offered: Manifest | None = None) -> str:
    """`offered` is the bundle that leads to `after`. Those in it who are revoked are mentioned too."""
    pairs = [(before.members[key], new) for key, new in after.members.items() if key in before.members]
    left_out = [each for each in (offered.people if offered else ()) if each.id not in after.members]
    groups = {
        "erases": [old.person.name for key, old in before.members.items() if key not in after.members],
        "adds": [_with_rules(new) if new.rules else new.person.name for new in added(before, after)],
        "updates": [new.person.name for old, new in pairs if old.file != new.file],
        "changes what was learned of": [
            new.person.name for old, new in pairs if old.file == new.file and old.learned != new.learned
        ],
        "renames": [f"{old.person.name} to {new.person.name}" for old, new in pairs if old.person != new.person],
        "changes the hours of": [_with_rules(new) for old, new in pairs if old.rules != new.rules],
        "leaves out the revoked": [
            each.name
            for each in left_out
            if each.id in after.revoked or each.sha256 in after.barred or log.is_removed(each.id)
        ],
        "keeps suspended": [each.person.name for each in after.members.values() if each.is_suspended],
        "updates the marked": ["strangers"] if before.strangers != after.strangers and before.sent else [],
        "sets the time zone to": [after.time_zone] if after.time_zone and after.time_zone != before.time_zone else [],
    }
    return printable("; ".join(f"{verb} {', '.join(group)}" for verb, group in groups.items() if group) or SAME_PEOPLE)


def _with_rules(member: Member) -> str:
    return f"{member.person.name} ({member.rules.describe()})"
