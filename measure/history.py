"""Queries over a history of a million visits."""

import random
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import date, datetime, timezone
from functools import partial
from io import StringIO
from pathlib import Path

from doorface.store.history.amendments import Amendments
from doorface.store.history.database import HISTORY_FILE, History, open_history
from doorface.store.history.formats import write_csv, write_json
from doorface.store.history.query import Filter, all_visits, doors_in, find_visits, people_in
from doorface.store.history.visit import Visit, milliseconds
from measure.study import Study
from measure.tables import table

VISITS = 1_000_000
DOORS, PEOPLE = 30, 200
YEAR_MS = 365 * 86_400_000
START_MS = milliseconds(datetime(2026, 1, 1, tzinfo=timezone.utc))
DAY = date(2026, 7, 2)
REPEATS = 3
QUERIES = {
    "Newest page": Filter(),
    "One door": Filter(doors=["door7"]),
    "One person": Filter(people=["Person 7"]),
    "One verdict": Filter(verdicts=["unknown"]),
    "One day": Filter(first_day=DAY, last_day=DAY),
    "Door, person, verdict and day": Filter(["door7"], ["Person 7"], ["recognized"], DAY, DAY),
    "No match: one door and a verdict that it never gave": Filter(doors=["door7"], verdicts=["ignored"]),
    "No match: the busiest person at a door that they never used": Filter(doors=["door7"], people=["Person 0"]),
}


def made_up(count: int) -> Iterator[Visit]:
    """A year in order. One person makes a tenth of all visits, at one door."""
    dice = random.Random(0)
    for number in range(count):
        start_ms, share = START_MS + number * YEAR_MS // count, dice.random()
        who = 0 if share < 0.1 else dice.randrange(1, PEOPLE) if share < 0.7 else None
        door = "door0" if who == 0 else f"door{dice.randrange(DOORS)}"
        verdict = dice.choice(("unknown", "undecided", "motion") if who is None else ("recognized", "authenticated"))
        name, key = (None, None) if who is None else (f"Person {who}", f"person_{who}")
        visit = f"{dice.getrandbits(64):016x}"
        yield Visit(visit, door, start_ms, start_ms + 4000, verdict, name, key, score=0.8, bundle="1bdb7ecadb4c")


def _cpu_ms(work: Callable[[], object], repeats: int = REPEATS) -> float:
    def once() -> float:
        started = time.process_time()
        work()
        return 1000 * (time.process_time() - started)

    return min(once() for _ in range(repeats))


def history(_: Study) -> str:
    """Each query opens the file anew, as a command or a page of the console does."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, HISTORY_FILE)
        with open_history(path, create=True) as log:
            log.connection.execute("PRAGMA cache_size = -200000")
            log.add(made_up(VISITS))

        def timed(work: Callable[[History], object], repeats: int = REPEATS) -> float:
            def opened() -> None:
                with open_history(path) as log:
                    work(log)

            return _cpu_ms(opened, repeats)

        month = Filter(first_day=date(2026, 7, 1), last_day=date(2026, 7, 31))
        times = {name: timed(partial(find_visits, wanted=wanted)) for name, wanted in QUERIES.items()}
        deep = f"{START_MS + YEAR_MS // 100}-0"
        times["A page 990,000 visits back"] = timed(lambda log: find_visits(log, Filter(), after=deep))
        times["The lists of people and doors"] = timed(lambda log: (people_in(log), doors_in(log)))
        amended = Amendments({}, {})
        times["A month (85,000 visits) as JSON"] = timed(
            lambda log: write_json(all_visits(log, month), amended, StringIO()), 1
        )
        times["The same as CSV"] = timed(lambda log: write_csv(all_visits(log, month), amended, StringIO()), 1)
        scan = "SELECT count(*) FROM visits NOT INDEXED WHERE door = 'none'"
        scan_ms = times["For comparison: one pass over the table"] = timed(lambda log: log.connection.execute(scan))
        size = f"{path.stat().st_size / VISITS:.0f} bytes a visit."
    rows = [(name, f"{cpu_ms:.1f}", f"{cpu_ms / scan_ms:.3f}") for name, cpu_ms in times.items()]
    return f"{table((f'Query over {VISITS:,} visits', 'CPU ms', 'Against one pass'), rows)}\n\n{size}"


SECTIONS = {"history": history}
