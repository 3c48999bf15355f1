"""When a person may be authenticated. See `docs/reference/hours.md`."""

import json
import re
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo

import msgspec

from doorface.bundle.hours import hours_of, parse_hours, week_minutes
from doorface.errors import DoorfaceError

LONG_AGO = "2000-01-01"
MAX_HOURS = 50

_MOMENT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}(:[0-9]{2})?)?")


class RulesError(DoorfaceError, ValueError):
    """Also a ValueError, which msgspec reports as a fault in the data."""


class Rules(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Every time is on the site's wall clock, so the rules follow daylight saving. Empty rules are false."""

    start: str | None = msgspec.field(default=None, name="from")
    """An ISO date, or a date and time."""
    until: str | None = None
    """A date includes that whole day."""
    hours: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "start", _normal_moment(self.start, "from"))
        msgspec.structs.force_setattr(self, "until", _normal_moment(self.until, "until"))
        msgspec.structs.force_setattr(self, "hours", tuple(" ".join(entry.split()) for entry in self.hours))
        if self.start and self._first >= self._end:
            raise RulesError(f"until ({self.until}) must be later than from ({self.start})")
        if len(self.hours) > MAX_HOURS:
            raise RulesError(f"the hours have more than the limit of {MAX_HOURS} entries")
        try:
            for entry in self.hours:
                parse_hours(entry)
        except ValueError as error:
            raise RulesError(str(error)) from None

    def __bool__(self) -> bool:
        return bool(self.start or self.until or self.hours)

    def allows(self, now: datetime, zone: tzinfo | None = None) -> bool:
        """Without `zone`, by this machine's own."""
        if self.has_expired(now, zone) or not _has_come(self._first, now, zone):
            return False
        local = now.astimezone(zone)
        return not self.hours or any(period.contains(local) for entry in self.hours for period in parse_hours(entry))

    def has_expired(self, now: datetime, zone: tzinfo | None = None) -> bool:
        return _has_come(self._end, now, zone)

    def is_within(self, other: "Rules") -> bool:
        """Whether these allow no moment that the others forbid."""
        if self._first < other._first or self._end > other._end:
            return False
        return self.hours == other.hours or week_minutes(self.hours) <= week_minutes(other.hours)

    def intersection(self, other: "Rules") -> "Rules":
        """The rules that allow only what both allow."""
        for one, two in ((self, other), (other, self)):
            if one.is_within(two):
                return one
        first, end = max(self, other, key=lambda each: each._first), min(self, other, key=lambda each: each._end)
        minutes = week_minutes(self.hours) & week_minutes(other.hours)
        if not minutes or first._first >= end._end:
            return Rules(until=LONG_AGO)
        spelt = [each.hours for each in (self, other) if week_minutes(each.hours) == minutes]
        return Rules(first.start, end.until, spelt[0] if spelt else tuple(hours_of(minutes)[:MAX_HOURS]))

    def lost_since(self, old: "Rules") -> str | None:
        """Names the limit of `old` that these lack altogether, as when a file was emptied or cut short."""
        if old and not self:
            return "all dates and hours"
        if old.until and not self.until:
            return "the last day"
        return "the hours" if old.hours and not self.hours else None

    @property
    def _first(self) -> datetime:
        return datetime.fromisoformat(self.start) if self.start else datetime.min

    @property
    def _end(self) -> datetime:
        if not self.until:
            return datetime.max
        until = datetime.fromisoformat(self.until)
        return until if "T" in self.until else min(until, datetime.max - timedelta(1)) + timedelta(1)

    def describe(self) -> str:
        dates = " ".join(f"{key} {moment.replace('T', ' ')}" for key, moment in self._dates())
        return ", ".join(filter(None, (dates, *self.hours))) or "at any time"

    def to_toml(self) -> str:
        lines = [f"{key} = {moment}" for key, moment in self._dates()]
        if self.hours:
            lines.append(f"hours = {json.dumps(self.hours, ensure_ascii=False)}")
        return "".join(f"{line}\n" for line in lines)

    def _dates(self) -> list[tuple[str, str]]:
        return [(key, moment) for key, moment in (("from", self.start), ("until", self.until)) if moment]


def _has_come(moment: datetime, now: datetime, zone: tzinfo | None) -> bool:
    """A time in the hour that autumn repeats means its first coming, and stays past while the hour repeats."""
    if abs(moment.year - now.year) > 1:
        return moment.year < now.year
    return now.timestamp() >= moment.replace(tzinfo=zone).timestamp()


def _normal_moment(text: str | None, key: str) -> str | None:
    if text is None:
        return None
    if form := _MOMENT.fullmatch(text.strip()):
        with suppress(ValueError):
            moment = datetime.fromisoformat(form[0])
            return moment.isoformat() if form[1] else form[0]
    raise RulesError(
        f"{key} must be a date such as 2027-01-08, or 2027-01-08 14:00:00 in local time with no time zone,"
        f" not {ascii(text)[:60]}"
    )
