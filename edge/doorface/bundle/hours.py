"""Weekly hours, such as "Mon-Fri 09:00-17:00", on the wall clock. See `docs/reference/hours.md`."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import groupby

DAY_MINUTES = 24 * 60
WEEK_MINUTES = 7 * DAY_MINUTES
MAX_LENGTH = 200

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_GROUPS = {"daily": "mon-sun", "every day": "mon-sun", "weekdays": "mon-fri", "weekends": "sat-sun"}
_SEPARATOR = re.compile(r" ?(?:[,;&/]|\band\b) ?")
_TIME = re.compile(r"([0-9]{1,2})(?:[:.]([0-5][0-9]))? ?(?:([ap])\.?m\.?)?")
_FORM = 'write it as "Tue 09:00-13:00" or "Sat-Sun 10:00-18:00"'


@dataclass(frozen=True)
class Period:
    """One stretch of time in each week."""

    start_minute: int
    """Counted from Monday 00:00."""
    minutes: int

    def contains(self, local: datetime) -> bool:
        minute = local.weekday() * DAY_MINUTES + local.hour * 60 + local.minute
        return (minute - self.start_minute) % WEEK_MINUTES < self.minutes


def week_minutes(hours: Sequence[str]) -> frozenset[int]:
    """The minutes of the week that any of the entries covers. No entries at all set no limit."""
    periods = [period for entry in hours for period in parse_hours(entry)] or [Period(0, WEEK_MINUTES)]
    return frozenset((each.start_minute + step) % WEEK_MINUTES for each in periods for step in range(each.minutes))


def hours_of(minutes: Collection[int]) -> list[str]:
    """The entries that cover these minutes of the week, and no others."""
    entries = []
    for (day, _), run in groupby(enumerate(sorted(minutes)), lambda each: (each[1] // DAY_MINUTES, each[1] - each[0])):
        within = [minute % DAY_MINUTES for _, minute in run]
        start, end = (f"{each // 60:02}:{each % 60:02}" for each in (within[0], within[-1] + 1))
        entries.append(f"{_DAYS[day][:3].title()} {start}-{end}")
    return entries


@lru_cache(maxsize=4096)
def parse_hours(text: str) -> tuple[Period, ...]:
    """Parses days and then times, either optional. A period past midnight belongs to the day on which it starts."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"an entry of the hours is longer than the limit of {MAX_LENGTH} characters")
    plain = _plain(text)
    days = re.split("[0-9]", plain)[0]
    times = plain[len(days) :]
    try:
        if not plain:
            raise ValueError(_FORM)
        spans = [_span(each) for each in _SEPARATOR.split(times)] if times else [(0, DAY_MINUTES)]
        return tuple(
            Period(day * DAY_MINUTES + start, minutes)
            for day in _days(days.strip(" ,:") or "daily")
            for start, minutes in spans
        )
    except ValueError as error:
        raise ValueError(f"the hours {text!r} are not understood: {error}") from None


def check_unambiguous(text: str) -> None:
    """Refuses times such as 1-5, which read literally are at night. For new input only: stored hours must open."""
    for first, last in re.findall(
        r"(?<![0-9:.])([1-6](?:[:.][0-9]{2})?)-([1-9][0-9]?)(?![0-9])(?:[:.][0-9]{2})?", _plain(text)
    ):
        if int(last) <= 12:
            raise ValueError(
                f"in the hours {text!r}, {first} could be by day or by night;"
                " write two digits on the 24-hour clock, as in 13:00-17:00, or add am and pm"
            )


def _plain(text: str) -> str:
    plain = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    return re.sub(" ?(?:[-\u2010-\u2015\u2212]|\\bto\\b) ?", "-", plain)


def _days(text: str) -> list[int]:
    days: list[int] = []
    for part in _SEPARATOR.split(text):
        first, dash, last = _DAY_GROUPS.get(part, part).partition("-")
        start, end = _day(first), _day(last if dash else first)
        days += [(start + step) % 7 for step in range((end - start) % 7 + 1)]
    return days


def _day(word: str) -> int:
    stem = word.rstrip(".")
    for number, name in enumerate(_DAYS):
        if len(stem) >= 3 and f"{name}s".startswith(stem):
            return number
    raise ValueError(f"{word!r} is not one of Mon, Tue, Wed, Thu, Fri, Sat and Sun")


def _span(text: str) -> tuple[int, int]:
    """The first minute of the day, and the length."""
    first, _, last = text.partition("-")
    opening, closing = _TIME.fullmatch(first), _TIME.fullmatch(last)
    if not opening or not closing:
        raise ValueError(f"{_FORM}, with one entry for each group of days")
    if bool(opening[3]) != bool(closing[3]):
        raise ValueError("give am or pm for both times, or use the 24-hour clock")
    start, end = _minute(opening), _minute(closing)
    if start in (end, DAY_MINUTES):
        raise ValueError("it is empty; for a whole day, write 00:00-24:00")
    # Read literally, 9-5 would let someone in all night.
    if end < start < 13 * 60 and not closing[3] and not closing[1].startswith("0"):
        raise ValueError("it ends before it starts; use the 24-hour clock, or am and pm")
    return start, (end - start) % DAY_MINUTES or DAY_MINUTES


def _minute(time: re.Match[str]) -> int:
    hour, minute = int(time[1]), int(time[2] or 0)
    if (time[3] and not 1 <= hour <= 12) or hour * 60 + minute > DAY_MINUTES:
        raise ValueError(f"{time[0]} is not a time of day")
    return (hour % 12 + 12 * (time[3] == "p") if time[3] else hour) * 60 + minute
