"""Finds visits in a history. It follows indexes, and pages by position instead of by count."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from doorface.access.log import find
from doorface.errors import DoorfaceError
from doorface.store.history.database import COLUMNS, History, visit_of
from doorface.store.history.visit import Visit, milliseconds
from doorface.vision.model.events import Person

PAGE_SIZE = 50
_EXPORT_PAGE_SIZE = 5000


@dataclass(frozen=True)
class Filter:
    """An empty field matches everything."""

    doors: Sequence[str] = ()
    people: Sequence[str] = ()
    """Their ids."""
    verdicts: Sequence[str] = ()
    first_day: date | None = None
    """In this machine's time zone, as is `last_day`. Both are included."""
    last_day: date | None = None
    visit: str | None = None
    corrected: Sequence[str] = ()
    """The `Visit.picture` of each further visit that counts as one of `people`'s."""


@dataclass(frozen=True)
class Page:
    visits: list[Visit]
    next: str | None
    """Pass it as `after` for the following page. None on the last."""


def find_visits(
    history: History, wanted: Filter, limit: int = PAGE_SIZE, after: str | None = None, oldest_first: bool = False
) -> Page:
    """The newest visits first. A page stays the same when newer visits arrive."""
    index, conditions, values = _conditions(history, wanted)
    order, beyond = ("ASC", ">") if oldest_first else ("DESC", "<")
    if after:
        if not re.fullmatch(r"[0-9]{1,15}-[0-9]{1,15}", after):
            raise DoorfaceError(f"{after[:40]!r} is not a place in the history")
        conditions.insert(0, f"(start_ms, seq) {beyond} (?, ?)")
        values[:0] = map(int, after.split("-"))
    rows = history.connection.execute(
        f"SELECT seq, {COLUMNS} FROM visits {index} WHERE {' AND '.join(conditions) or 1}"
        f" ORDER BY start_ms {order}, seq {order} LIMIT ?",
        (*values, limit + 1),
    ).fetchall()
    visits = [visit_of(row) for row in rows[:limit]]
    return Page(visits, f"{visits[-1].start_ms}-{rows[limit - 1][0]}" if len(rows) > limit > 0 else None)


def all_visits(history: History, wanted: Filter) -> Iterator[Visit]:
    """The oldest first. It holds no lock between pages, so a slow reader never blocks the writer."""
    after = None
    while True:
        page = find_visits(history, wanted, _EXPORT_PAGE_SIZE, after, oldest_first=True)
        yield from page.visits
        if not (after := page.next):
            return


def people_in(history: History) -> list[Person]:
    """Everyone who has a visit, under their latest name."""
    latest = "SELECT person FROM visits WHERE person_id = ? ORDER BY start_ms DESC LIMIT 1"
    ids = _distinct(history, "person_id")
    return [Person(history.connection.execute(latest, (key,)).fetchone()[0] or key, key) for key in ids]


def doors_in(history: History) -> list[str]:
    return _distinct(history, "door")


def check_people(history: History, words: Sequence[str], present: Sequence[Person] = ()) -> list[str]:
    """Their ids. A word means whoever of `present` has that name now, or else someone whom only the history has.

    It refuses a name that neither has, as a slip must not read as "never came".
    """
    ids = {person.id for person in present}
    former = [person for person in people_in(history) if person.id not in ids]
    return sorted({find(word, present, former).id for word in words})


def _conditions(history: History, wanted: Filter) -> tuple[str, list[str], list[object]]:
    """The index, conditions and values of a query. SQLite has no statistics here to choose an index by."""
    conditions: list[str] = []
    values: list[object] = []
    chosen: dict[str, tuple[str, Sequence[str]]] = {}
    if wanted.visit:
        chosen["visit"] = ("", [wanted.visit])
    if wanted.corrected:
        conditions.append(f"(person_id {_among(wanted.people)} OR door || '@' || sighting {_among(wanted.corrected)})")
        values += [*wanted.people, *wanted.corrected]
    elif wanted.people:
        chosen["person_id"] = ("INDEXED BY by_person", wanted.people)
    if wanted.doors:
        chosen["door"] = ("INDEXED BY by_door", wanted.doors)
    if wanted.verdicts:
        chosen["verdict"] = ("INDEXED BY by_verdict", wanted.verdicts)
    for column, (_, options) in chosen.items():
        conditions.append(f"{column} {_among(options)}")
        values += options
    for day, condition, days_later in ((wanted.first_day, "start_ms >= ?", 0), (wanted.last_day, "start_ms < ?", 1)):
        if day:
            conditions.append(condition)
            values.append(_midnight_ms(day, days_later))
    return next((index for index, _ in chosen.values()), "INDEXED BY by_time"), conditions, values


def _among(options: Sequence[str]) -> str:
    return f"IN ({', '.join('?' * len(options))})"


def _midnight_ms(day: date, days_later: int) -> int:
    # Windows has no local time for the first hours of 1970.
    if day < date(1970, 1, 3):
        return days_later * 2 * 86_400_000
    return milliseconds(datetime.combine(min(day, date(2999, 1, 1)) + timedelta(days_later), time()))


def _distinct(history: History, column: str) -> list[str]:
    """Steps through the column's index from one value to the next, where DISTINCT would read every row."""
    found = [""]
    query = f"SELECT min({column}) FROM visits WHERE {column} > ?"
    while value := history.connection.execute(query, found[-1:]).fetchone()[0]:
        found.append(value)
    return found[1:]
