"""`doorface-train history`, against doors behind a real sshd."""

import json
from datetime import datetime, timezone

import pytest

import sshd
from doorface.errors import DoorfaceError
from doorface.link import records
from doorface.store.history.database import HISTORY_FILE, open_history
from doorface.store.history.visit import Visit, milliseconds
from doorface_trainer.doors.visits import gather
from doorface_trainer.enrol.people import person_id
from doorface_trainer.site import history
from local_doors import doors  # noqa: F401
from scripted_door import rows
from support import assert_refused, succeeded

START_MS = milliseconds(datetime(2026, 1, 8, 12, tzinfo=timezone.utc))


def visit(number, name=None, **fields):
    time_ms, verdict = START_MS + number * 1000, "recognized" if name else "unknown"
    return Visit(f"{number:016x}", "raspberrypi", time_ms, time_ms, verdict, name, name and person_id(name), **fields)


def log(folder, *visits):
    folder.mkdir(exist_ok=True)
    with open_history(folder / HISTORY_FILE, create=True, is_door=True) as opened:
        opened.add(visits)


def listed(result):
    return [(each["door"], each["person"]) for each in map(json.loads, result.stdout.splitlines())]


def test_gathering_filtering_and_erasing_with_a_door_offline(tmp_path):
    (tmp_path / "keys").mkdir()
    with sshd.sshd(tmp_path / "keys") as server, sshd.Cable(server[1]) as cable:
        site = sshd.Site(tmp_path, server)
        front, back = site.add("front"), site.add("back")
        site.ssh_options["back"] = f"Port {cable.port}"
        log(front, visit(1, "Ben"), visit(3))
        log(back, visit(2, "Anna"))
        everything = listed(succeeded(site.train("history", "--json")))
        assert everything == [("front", "Ben"), ("back", "Anna"), ("front", None)]
        assert "Anna" in succeeded(site.train("history", "--offline", "--door", "back")).stdout
        assert_refused(site.train("history", "--door", "side"), "no door called 'side'")

        log(back, visit(4, "Ben"))
        cable.unplug()
        erased = site.train("history", "erase", "Ben")
        assert (erased.returncode, [row.person for row in rows(front)]) == (1, [None])
        partial = site.train("history", "--json")
        assert (partial.returncode, listed(partial), "back: unreachable" in partial.stderr) == (1, everything[1:], True)

        cable.is_plugged = True
        assert listed(succeeded(site.train("history", "--json", "--door", "back"))) == [("back", "Anna")]
    assert [row.person for row in rows(back)] == ["Anna"]
    assert b"Ben" not in (tmp_path / "history" / HISTORY_FILE).read_bytes()


@pytest.fixture
def front(doors, monkeypatch):  # noqa: F811
    """A door that answers two rows at a time."""
    monkeypatch.setattr(records, "BATCH_ROWS", 2)
    doors.add("front")
    with doors.contact("front") as contact:
        yield contact


def test_only_what_is_new_or_changed_is_fetched_also_from_a_new_or_restored_log(tmp_path, front):
    site, state = front.site, tmp_path / "front" / "state"
    assert gather(front) == 0
    log(state, visit(0), visit(1), visit(2, is_open=True))
    backup = (state / HISTORY_FILE).read_bytes()
    assert [gather(front) for _ in range(2)] == [3, 0]
    log(state, visit(2, "Anna"), visit(3))
    assert gather(front) == 2
    (state / HISTORY_FILE).write_bytes(backup)
    log(state, visit(2, "Anna"), visit(4), visit(5))
    gather(front)
    (state / HISTORY_FILE).unlink()
    log(state, *map(visit, range(10, 15)))
    assert gather(front) == 5
    visits = history.timeline(site).visits[::-1]
    assert [int(each.visit, 16) for each in visits] == [0, 1, 2, 3, 4, 5, *range(10, 15)]
    assert (visits[2].person, visits[2].is_open) == ("Anna", False)


def test_a_row_that_names_a_path_is_refused(tmp_path, front):
    log(tmp_path / "front" / "state", visit(1, sighting="../../secret.jpg"))
    with pytest.raises(DoorfaceError, match="makes no sense"):
        gather(front)
    assert history.timeline(front.site).visits == []


@pytest.mark.parametrize(("settings", "kept"), [("", 2), ("history_max_age_days = 30", 1)])
def test_the_site_keeps_old_visits_until_its_owner_sets_a_limit(tmp_path, front, settings, kept):
    front.site.settings_file.write_text(settings)
    log(tmp_path / "front" / "state", visit(0), visit(40 * 86_400))
    gather(front)
    assert len(history.timeline(front.site).visits) == kept
