"""The console's plain words for times, counts, verdicts and hours."""

import os
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sized
from contextlib import suppress
from datetime import date, datetime, timezone
from pathlib import Path
from typing import Any

from doorface.bundle.rules import Rules
from doorface.publish.status import Status
from doorface.store.history.visit import Visit
from doorface.store.loader import WAITING
from doorface.store.sightings import Sighting
from doorface_trainer.enrol.people import RECOVERED

VERDICTS = {
    "authenticated": "Cleared",
    "recognized": "Recognised",
    "unknown": "Unknown",
    "undecided": "Unclear",
    "ignored": "Passed over",
    "motion": "Movement",
}
_ADVICE = {
    "too_small": "Move the camera nearer to where people stand, or lower the smallest face on the door's page.",
    "too_dark": "A porch light would help.",
    "turned_away": "Put the camera where people look while they wait, such as beside the bell.",
    "blurred": "More light makes moving faces sharper.",
    "cut_off": "Aim the camera so that faces are near the middle of the picture.",
    "obscured": "A mask, a hood or sunglasses can hide too much. Take them off for a moment at the door.",
    "too_brief": "Wait in view for a second or two, or aim the camera so that it sees people as they walk up.",
    "identity_changed": "This happens when people pass close together. Look at the camera alone for a moment.",
    "uncertain": "If this is someone who lives here, add pictures of how they look now, best from this door's camera.",
    "no_face": "Nothing needs doing, unless someone stood there. Then aim the camera at where people's faces are.",
    "flat_face": "If it was really them, they should come a little nearer and turn their head to one side and back.",
    "screen_suspected": "If it was really them, they should step aside from whatever looked like a frame.",
    "repeated_failures": "For a while the door asks for a larger turn of the head. Look at the earlier visits.",
    "name_unconfirmed": "They should face the camera again after turning. More pictures from this door help too.",
    "no_liveness_check": "The built-in models never unlock. Download the face models under Changes.",
    "awaiting_empty_view": "Stepping out of the camera's view for a few seconds ends this.",
    "outside_zone": "If people wait there, widen the zone on the door's page.",
    "no_head_turn": "Turning the head to one side and back shows the door that it is no photo.",
    "tampered": "Look at the door's page. If the camera was moved on purpose, accept its new view there.",
    "not_allowed": "Their dates and hours are on their page.",
    "stale_frames": "Run the checks on the door's page.",
    "wrong_clock": "Check that the door can reach a time server.",
    "second_camera_failed": "Look at the door's page, and check the second camera's cable and power.",
    "not_in_second_view": "They should stand where both cameras see them. If they did, the second may be covered.",
    "views_disagree": "They should face the cameras a moment longer. If it keeps happening, look at the door's page.",
}
_SPAN = re.compile(r"([0-9]{2}:[0-9]{2})-([0-9]{2}:[0-9]{2})")
# An option or a command of `doorface-train`, which means nothing in a browser.
_FOR_A_TERMINAL = re.compile(r"(?<!\S)`?--[a-z]|`(doorface-train|apply|push|build|replace|remove|revoke|reinstate)\b")
# What a door says to its technician, and the same in the words of these pages.
_PLAINER = {
    WAITING: "it knows nobody yet; add someone, and send them to it",
    "nobody is authenticated": "nobody is cleared to unlock",
    "run `doorface accept-scene`": "press “Accept the new view”",
    "min_face_px is larger": "“Smallest face” in the picture settings is larger",
    "under min_face_px": "under the smallest face",
    "exceeds cpu_budget": "takes more than the door's share of the processor",
}
# The same for a door that the console runs, whose config a household never opens.
_FOR_OWN_DOOR = {
    "events are only printed; set 'mqtt' in the config": "nothing unlocks; connect one under Doors, Hub and pictures",
    "set 'source' to the door's camera": "press “Choose its camera”",
    "set 'second_source' to a camera": "press “Choose its second camera”",
    ", or raise the budget": "",
}
_SETTINGS = {
    "Set min_face_px to": "Set the smallest face to",
    "Set max_fps to": "Set the pictures a second to",
    "Set rotation_deg to": "Set the picture's turn to",
}
_PERSONS_FOLDER = re.compile(" in people/[^/:]+:")
_ACTIVITIES = {
    "Enrolling": "Reading files",
    "Asking": "Asking the doors",
    "Planning": "Comparing doors",
    "Installing": "Doors",
    "Revoking": "Doors",
    "Returning": "Doors",
}


def verdict_label(verdict: str) -> str:
    return VERDICTS.get(verdict, verdict)


def nameless(visit: Visit) -> str:
    return "Movement" if visit.verdict == "motion" else "Visitor"


def advice(visit: Visit) -> str | None:
    return _ADVICE.get(visit.withheld or "") or _ADVICE.get(visit.reason or "")


def sentence(message: object, folder: Path) -> str:
    """A message that was written for a terminal, with paths counted from the site folder and no advice to type."""
    text = _PERSONS_FOLDER.sub(":", str(message).replace(f"{folder}{os.sep}", ""))
    cause, *remedies = _reworded(text, _PLAINER).strip().split("; ")
    text = "; ".join([cause, *(each for each in remedies if "sudo" in each or not _FOR_A_TERMINAL.search(each))])
    text = re.sub("`([^`]*)`", r"“\1”", re.sub("^unreachable:", "it cannot be reached:", text))
    first = text.partition(" ")[0]
    text = text[:1].upper() + text[1:] if first.rstrip(":,").isalpha() else text
    return text if text.endswith((".", "?", "!")) else f"{text}."


def log_line(text: str) -> str:
    """A line of `doorface-train log`, with the pages' names for the picture settings."""
    return "Changed the zone" if text.startswith("Set zone to") else with_next_day(_reworded(text, _SETTINGS))


def for_own_door(finding: str) -> str:
    return _reworded(finding, _FOR_OWN_DOOR)


def _reworded(text: str, phrases: Mapping[str, str]) -> str:
    for old, new in phrases.items():
        text = text.replace(old, new)
    return text


def counted(things: Sized | int, one: str, many: str | None = None) -> str:
    number = things if isinstance(things, int) else len(things)
    return f"{number:,} {one if number == 1 else many or f'{one}s'}"


def listed(names: Iterable[str], most: int = 3, joint: str = "and") -> str:
    names = list(names)
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} more"]
    return f" {joint} ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def local(moment: datetime) -> datetime:
    # Windows has no local time for the first hours of 1970.
    return moment.astimezone(timezone.utc if moment.year <= 1970 else None)


def day(moment: datetime | date) -> str:
    when = local(moment).date() if isinstance(moment, datetime) else moment
    year = "" if when.year == date.today().year else f" {when.year}"
    return {0: "Today", 1: "Yesterday"}.get((date.today() - when).days, f"{when:%A} {when.day} {when:%B}{year}")


def clock(moment: datetime) -> str:
    return f"{local(moment):%H:%M}"


def ago(moment: datetime | float) -> str:
    then = moment.timestamp() if isinstance(moment, datetime) else moment
    seconds = time.time() - then
    return "just now" if seconds < 45 else f"{duration(max(60, seconds))} ago"


def duration(seconds: float) -> str:
    units = (("day", 86_400), ("hour", 3600), ("minute", 60))
    unit, size = next((each for each in units if seconds >= each[1]), ("second", 1))
    return counted(max(1, round(seconds / size)), unit)


def allowed(rules: Rules) -> str:
    def moment(text: str) -> str:
        when = datetime.fromisoformat(text)
        return f"{when.day} {when:%b} {when.year}" + (f" {when:%H:%M}" if "T" in text else "")

    dates = " ".join(f"{word} {moment(text)}" for word, text in (("from", rules.start), ("until", rules.until)) if text)
    text = with_next_day(", ".join(filter(None, (*rules.hours, dates)))) or "any time"
    return text[0].upper() + text[1:]


def with_next_day(text: str) -> str:
    """Spells out any hours in the text that run past midnight."""

    def spelled(span: re.Match[str]) -> str:
        return f"{span[1]} until {span[2]} the next day" if "00:00" < span[2] <= span[1] else span[0]

    return _SPAN.sub(spelled, text)


def initials(name: str) -> str:
    return "".join(part[0] for part in name.split()[:2] if part[0].isalnum()).upper() or "?"


def delay(status: Status) -> str:
    return "Not known" if status.lag_s is None else f"{max(0.0, status.lag_s):.1f} s"


def load(status: Status) -> str:
    if status.cpu_percent is None or not status.cpu_budget:
        return "Not known"
    return f"{status.cpu_percent / status.cpu_budget:.0%} of budget"


def activity(name: str) -> str:
    return _ACTIVITIES.get(name, name)


def file_label(name: str) -> str:
    """A door's picture goes by where and when it was taken."""
    door, _, own = name.rpartition("@")
    with suppress(ValueError):
        taken = Sighting.of(own).time
        return f"At {door}, {local(taken).day} {local(taken):%b} {clock(taken)}"
    return "Face data from the doors" if name == RECOVERED else name


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each
    for each in (
        *(verdict_label, nameless, advice, counted, listed, day, clock, ago, duration),
        *(allowed, initials, delay, load, activity, file_label, for_own_door, with_next_day, log_line),
    )
}
