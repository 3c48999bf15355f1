"""Queries over the history, its size, and `doorface history`."""

import csv
import io
import json
import random
import shutil
from datetime import date, datetime, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorface.errors import DoorfaceError
from doorface.store.history.database import HISTORY_FILE, open_history
from doorface.store.history.query import Filter, find_visits
from doorface.store.history.reasons import REASONS, VERDICTS, WITHHELD
from doorface.store.history.visit import Visit, milliseconds
from doorface.vision.model.events import Reason, Withheld
from drawn import BEN, KEPT
from scripted_door import BERLIN, rows, time_zone
from stores import door
from support import CHECKOUT, assert_refused, succeeded

PEOPLE = {"anna": "Anna", "sum": "=SUM(1)'; --", "zoe": "Zo\u00eb"}
START_MS = milliseconds(datetime(2027, 3, 26, tzinfo=timezone.utc))


def made_up(count):
    dice = random.Random(0)
    for number in range(count):
        key, start_ms = dice.choice([*PEOPLE, None]), START_MS + dice.randrange(200) * 1_800_000
        verdict = dice.choice(["recognized", "authenticated"] if key else ["unknown", "motion"])
        yield Visit(f"{number:016x}", dice.choice(["front", "back"]), start_ms, start_ms, verdict, PEOPLE.get(key), key)


def fill_history(folder, visits):
    with open_history(folder / HISTORY_FILE, create=True, is_door=True) as history:
        history.add(visits)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return fill_history(tmp_path_factory.mktemp("history"), made_up(400))


def listed(folder, *options):
    return [json.loads(line) for line in succeeded(door(folder, "history", "--json", *options)).stdout.splitlines()]


@given(
    st.lists(st.sampled_from(["front", "back", "side"]), max_size=2),
    st.lists(st.sampled_from([*PEOPLE, "nobody"]), max_size=2),
    st.lists(st.sampled_from(list(VERDICTS)), max_size=2),
    st.none() | st.dates(date(2027, 3, 25), date(2027, 3, 31)),
    st.integers(5, 90),
)
def test_pages_give_each_matching_visit_once_by_local_date(folder, doors, people, verdicts, day, limit):
    wanted, found, after = Filter(doors, people, verdicts, day, day), [], None
    with time_zone(BERLIN), open_history(folder / HISTORY_FILE) as history:
        while after or not found:
            page = find_visits(history, wanted, limit, after)
            found += [page.visits]
            after = page.next
        expected = [
            each
            for each in made_up(400)
            if (not doors or each.door in doors)
            and (not people or each.person_id in people)
            and (not verdicts or each.verdict in verdicts)
            and day in (None, each.start.astimezone().date())
        ]
    assert [each for page in found for each in page] == sorted(expected, key=lambda each: each.start_ms)[::-1]


def test_the_command_filters_by_any_spelling_and_refuses_a_slip(folder):
    everything = listed(folder)
    assert len(everything) == 400
    assert listed(folder, "--last", "3") == everything[-3:]
    assert listed(folder, "--person", "ZOE\u0308 ") == [each for each in everything if each["person_id"] == "zoe"]
    assert listed(folder, "--since", "0001-01-01", "--until", "9999-12-31") == everything
    assert_refused(door(folder, "history", "--person", "Ana"), "nobody called 'Ana'", "Anna")
    assert "such as 2027-01-08" in door(folder, "history", "--date", "01/02/2027").stderr
    table = succeeded(door(folder, "history"))
    assert (len(table.stdout.splitlines()), "--last 0" in table.stderr) == (101, True)


def test_a_name_stays_text_in_a_spreadsheet(folder):
    text = succeeded(door(folder, "history", "--csv", "--person", PEOPLE["sum"])).stdout
    assert {row["person"] for row in csv.DictReader(io.StringIO(text))} == {f"'{PEOPLE['sum']}"}


def test_a_door_without_visits_says_so_and_writes_nothing(tmp_path):
    assert (listed(tmp_path), succeeded(door(tmp_path, "history")).stderr) == ([], "No visits.\n")
    assert not list(tmp_path.iterdir())
    assert_refused(door(tmp_path / "slip", "history"), "no folder")


def test_erasing_leaves_no_trace_of_the_name_even_while_the_door_runs(tmp_path):
    (tmp_path / f"{HISTORY_FILE}.damaged").write_text("Anna")
    with open_history(tmp_path / HISTORY_FILE, create=True, is_door=True) as running:
        with running.connection:
            running.add(made_up(2000))
        succeeded(door(tmp_path, "history", "erase", "anna"))
        assert not any(b"anna" in path.read_bytes().lower() for path in tmp_path.iterdir())
    assert set(rows(tmp_path)) == {each for each in made_up(2000) if each.person_id != "anna"}
    succeeded(door(tmp_path, "history", "erase", "--all"))
    assert rows(tmp_path) == []


def test_the_files_stay_within_their_size_by_losing_what_came_first(tmp_path):
    visits = list(made_up(8000))
    with open_history(tmp_path / HISTORY_FILE, create=True, is_door=True) as history:
        for start in range(0, len(visits), 20):
            with history.connection:
                history.add(visits[start : start + 20])
            history.trim(10**6)
            assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 10**6
    left = rows(tmp_path)
    assert len(left) > 1500
    assert set(left) == set(visits[-len(left) :])


def test_the_kept_history_opens_and_a_later_one_asks_for_an_upgrade(tmp_path):
    shutil.copy(KEPT.with_name("history-1.sqlite"), tmp_path / HISTORY_FILE)
    guest, motion = listed(tmp_path)
    assert (guest["person"], guest["start"]) == (BEN, "2027-01-08T09:20:00.000+00:00")
    assert guest["why"] == "Recognised, but not cleared to unlock: it was outside their dates or hours."
    assert (motion["verdict"], motion["reason"]) == ("motion", "too_dark")
    with open_history(tmp_path / HISTORY_FILE) as history:
        history.connection.execute("PRAGMA user_version = 2")
    with pytest.raises(DoorfaceError, match="newer doorface"):
        rows(tmp_path)


def test_every_reason_has_plain_words_and_every_verdict_a_place_in_the_reference():
    assert (set(REASONS), set(WITHHELD)) == ({each.value for each in Reason}, {each.value for each in Withheld})
    manual = (CHECKOUT / "docs" / "reference" / "history.md").read_text()
    assert [key for key in VERDICTS if f"`{key}`" not in manual] == []
