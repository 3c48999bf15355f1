"""Visits as JSON, CSV and the cells of a table."""

import csv
import json
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import IO

from doorface.store.history.amendments import Amendments
from doorface.store.history.visit import Visit

TABLE_HEADER = ("TIME", "SECONDS", "DOOR", "VERDICT", "PERSON", "WHY")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_json(visit: Visit, amendments: Amendments) -> dict[str, object]:
    """Times are in UTC, as in events."""
    return {
        "visit": visit.visit,
        "door": visit.door,
        "start": visit.start.isoformat(timespec="milliseconds"),
        "end": visit.end.isoformat(timespec="milliseconds"),
        "verdict": visit.verdict,
        "person": amendments.renamed(visit).person,
        "person_id": visit.person_id,
        "reason": visit.reason,
        "withheld": visit.withheld,
        "why": visit.why,
        "score": visit.score,
        "sighting": visit.sighting,
        "bundle": visit.bundle,
        "open": visit.is_open,
        "clock_wrong": visit.is_clock_wrong,
        "correction": amendments.correction(visit),
        "corrected_id": amendments.corrections.get(visit.picture),
    }


def write_json(visits: Iterable[Visit], amendments: Amendments, file: IO[str]) -> None:
    """One object a line."""
    file.writelines(f"{json.dumps(as_json(visit, amendments))}\n" for visit in visits)


def write_csv(visits: Iterable[Visit], amendments: Amendments, file: IO[str]) -> None:
    """For a spreadsheet: local times in a form that it reads, and no cell that it would run as a formula."""
    table = csv.writer(file)
    table.writerow(as_json(Visit("", "", 0, 0, ""), amendments))
    for visit in visits:
        row = as_json(visit, amendments) | {"start": local_time(visit.start), "end": local_time(visit.end)}
        table.writerow(map(as_text, row.values()))


def table_row(visit: Visit, amendments: Amendments) -> tuple[str, ...]:
    seconds = f"{(visit.end_ms - visit.start_ms) / 1000:.0f}{'+' * visit.is_open}"
    why = " ".join(filter(None, (visit.why, amendments.correction(visit))))
    return local_time(visit.start), seconds, visit.door, visit.verdict, amendments.renamed(visit).person or "-", why


def local_time(time: datetime) -> str:
    # Windows has no local time for the first hours of 1970.
    return time.astimezone(timezone.utc if time.year == 1970 else None).isoformat(" ", "seconds")[:19]


def as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell
