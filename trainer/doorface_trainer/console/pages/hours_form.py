"""A person's dates and hours, to and from the fields of their form."""

from collections import defaultdict
from dataclasses import dataclass

from werkzeug.datastructures import MultiDict

from doorface.bundle.hours import DAY_MINUTES, parse_hours
from doorface.bundle.rules import Rules
from doorface.errors import DoorfaceError

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


@dataclass(frozen=True)
class HoursRow:
    days: set[str]
    start: str
    end: str

    @property
    def is_overnight(self) -> bool:
        return self.end <= self.start and self.end != "00:00"


def hours_rows(rules: Rules) -> list[HoursRow]:
    days = defaultdict(set)
    for period in (period for entry in rules.hours for period in parse_hours(entry)):
        day, start = divmod(period.start_minute, DAY_MINUTES)
        days[start, (start + period.minutes) % DAY_MINUTES].add(DAYS[day])
    return [HoursRow(chosen, *(f"{each // 60:02}:{each % 60:02}" for each in span)) for span, chosen in days.items()]


def rules_from(form: MultiDict[str, str]) -> Rules:
    """Reads the form. A half-filled row is refused, since leaving it out would allow more than was meant."""
    hours = []
    for row in form.getlist("row"):
        days = [day for day in DAYS if day in form.getlist(f"days-{row}")]
        start, end = form.get(f"start-{row}"), form.get(f"end-{row}")
        if not days or not start or not end:
            raise DoorfaceError("each set of hours needs at least one day, a start and an end")
        if HoursRow(set(days), start, end).is_overnight and f"overnight-{row}" not in form:
            raise DoorfaceError(f"those hours run from {start} until {end} the next day; tick that, or change the end")
        hours.append(f"{_runs(days)} {start}-{'24:00' if end == '00:00' else end}")
    return Rules(_moment(form, "from"), _moment(form, "until"), tuple(hours))


def _moment(form: MultiDict[str, str], key: str) -> str | None:
    day, time = form.get(key), form.get(f"{key}-time")
    if time and not day:
        raise DoorfaceError("a time of day there needs its date too")
    return f"{day}T{time}" if time else day or None


def _runs(days: list[str]) -> str:
    """Such as "Mon-Wed, Fri"."""
    runs: list[list[str]] = []
    for day in days:
        if runs and DAYS.index(day) == DAYS.index(runs[-1][-1]) + 1:
            runs[-1].append(day)
        else:
            runs.append([day])
    return ", ".join(run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)
