"""What a running door writes to its history, and what can never erase it."""

import json
import shutil
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import pytest

from door import eventually
from doorface.bundle.archive import Archive
from doorface.store.chores import install, revoke
from doorface.store.history import writer
from doorface.store.history.database import HISTORY_FILE, open_history
from doorface.store.retention import Limits, Retention
from doorface.store.store import Store
from doorface.vision.model.events import Event, EventType, Person, Reason, Withheld
from doorface.vision.model.scene import Scene
from drawn import ANNA, KEPT
from scripted_door import rows, scripted_door
from stores import private_mounts

PERSON = Person(ANNA, ANNA)
MOVING = Scene(motion=True)
DAY_S = 86_400


def ignoring(reason):
    return Scene(motion=True, ignored=((None, reason),))


def summary(folder):
    return [(row.verdict, row.reason or row.withheld, (row.end_ms - row.start_ms) // 1000) for row in rows(folder)]


def kept_counts(folder):
    return len(list((folder / "sightings").glob("*.jpg"))), len(rows(folder))


def test_each_track_gets_one_row_with_its_verdict_reason_and_sighting(tmp_path):
    with scripted_door(tmp_path, sightings=True) as porch:
        first = porch.visit(PERSON, "recognized", "authenticated")
        porch.visit(PERSON, "recognized", withheld=Withheld.NO_HEAD_TURN)
        porch.visit(None, "unknown")
        porch.visit(reason=Reason.TOO_DARK)
    assert summary(tmp_path) == [
        ("authenticated", None, 2),
        ("recognized", "no_head_turn", 2),
        ("unknown", None, 2),
        ("undecided", "too_dark", 2),
    ]
    row = rows(tmp_path)[0]
    assert ({each["visit"] for each in first}, row.person, row.score, row.is_open) == ({row.visit}, ANNA, 0.9, False)
    assert {each.sighting for each in rows(tmp_path)} == {path.name for path in (tmp_path / "sightings").iterdir()}
    assert (tmp_path / HISTORY_FILE).stat().st_mode & 0o777 == 0o600


def test_a_restart_reuses_track_numbers_but_no_visit_id_and_off_means_no_log(tmp_path):
    with scripted_door(tmp_path, history=False) as porch:
        porch.visit(None, "unknown")
    assert not (tmp_path / HISTORY_FILE).exists()
    for _ in range(2):
        with scripted_door(tmp_path) as porch:
            porch.visit(None, "unknown")
    assert len(rows(tmp_path)) == 2


def test_faces_without_a_track_and_lasting_motion_get_a_row_with_the_reason(tmp_path):
    scenes = (ignoring(Reason.TOO_SMALL), ignoring(Reason.OUTSIDE_ZONE), MOVING, Scene(motion=True, too_dark=True))
    with scripted_door(tmp_path) as porch:
        for scene in scenes:
            porch.wait(5.5, scene)
            porch.wait(40)
        porch.wait(4, MOVING)
    assert summary(tmp_path) == [
        ("ignored", "too_small", 5),
        ("ignored", "outside_zone", 5),
        ("motion", "no_face", 5),
        ("motion", "too_dark", 5),
    ]


def test_walking_up_and_away_is_one_visit_and_a_busy_street_is_one_row(tmp_path):
    with scripted_door(tmp_path) as porch:
        porch.wait(8, MOVING)
        porch.wait(2, ignoring(Reason.TOO_SMALL))
        porch.visit(PERSON, "recognized")
        porch.wait(2, ignoring(Reason.TOO_SMALL))
        porch.wait(4, MOVING)
        porch.wait(60)
        for _ in range(50):
            porch.wait(1, ignoring(Reason.OUTSIDE_ZONE))
            porch.wait(9)
    assert summary(tmp_path) == [("recognized", None, 2), ("ignored", "outside_zone", 490)]


def test_revoking_erases_the_pictures_and_keeps_the_rows(tmp_path):
    install(Store(tmp_path), Archive.open(KEPT))
    with scripted_door(tmp_path, sightings=True) as porch:
        porch.visit(PERSON, "recognized")
    revoke(Store(tmp_path), PERSON.id)
    assert kept_counts(tmp_path) == (0, 1)


def test_a_verdict_is_on_disk_before_the_visit_ends(tmp_path):
    with scripted_door(tmp_path) as porch:
        porch.say(Event(EventType.RECOGNIZED, 1, PERSON), Event(EventType.AUTHENTICATED, 1, PERSON))
        eventually(lambda: [(row.verdict, row.is_open) for row in rows(tmp_path)] == [("authenticated", True)])


def test_a_kill_in_the_middle_of_a_write_loses_only_that_write(tmp_path):
    code = (
        "import os, sys, pathlib\n"
        "from doorface.store.history.database import open_history\n"
        "from doorface.store.history.visit import Visit\n"
        "with open_history(pathlib.Path(sys.argv[1]), True, True) as log:\n"
        "    log.add(Visit(str(n), 'porch', n, n, 'unknown') for n in range(30_000)); os.kill(os.getpid(), 9)"
    )
    for count in (1, 2):
        with scripted_door(tmp_path) as porch:
            porch.visit(None, "unknown")
        assert subprocess.run([sys.executable, "-c", code, tmp_path / HISTORY_FILE]).returncode == -9
        assert len(rows(tmp_path)) == count


@pytest.mark.parametrize("offset", [0, 4096 * 2])
def test_a_damaged_log_is_set_aside_and_the_door_goes_on(tmp_path, offset):
    with scripted_door(tmp_path) as porch:
        porch.visit(None, "unknown")
    with (tmp_path / HISTORY_FILE).open("r+b") as file:
        file.seek(offset)
        file.write(b"rot" * 5000)
    with scripted_door(tmp_path) as porch:
        assert len(porch.visit(PERSON, "recognized")) == 2
    assert [row.person for row in rows(tmp_path)] == [ANNA]
    assert (tmp_path / f"{HISTORY_FILE}.damaged").exists()


def test_a_locked_log_holds_up_no_event_and_loses_no_row(tmp_path):
    with scripted_door(tmp_path) as porch:
        porch.visit(None, "unknown")
        eventually(lambda: rows(tmp_path))
        with open_history(tmp_path / HISTORY_FILE) as other:
            other.connection.execute("BEGIN IMMEDIATE")
            assert len(porch.visit(PERSON, "recognized")) == 2
    assert len(rows(tmp_path)) == 2


def test_a_full_disk_gives_one_warning_and_the_rows_follow_when_there_is_room(tmp_path):
    # SQLite resolves the path, so the door must run where the small disk is mounted.
    code = f"""
import logging, pathlib, sys, time
sys.path[:0] = {sys.path!r}
from doorface.store.history import writer
from scripted_door import rows, scripted_door
from drawn import KEPT
from stores import door, fill
disk, warnings, writer.RETRY_S = pathlib.Path(sys.argv[1]), [], 0.05
writer.log.addFilter(warnings.append)
door(disk, 'install', KEPT)
fill(disk)
with scripted_door(disk) as porch:
    events = porch.visit(None, "unknown") + porch.visit(None, "unknown")
    while not warnings:
        time.sleep(0.05)
    time.sleep(0.3)
    (disk / "filler").unlink()
print(len(events), len(warnings), len(rows(disk)))
"""
    script = 'mount -t tmpfs -o size=16m none "$0" || exit 77; exec "$1" -c "$2" "$0"'
    command = [*private_mounts(), "sh", "-c", script, tmp_path, sys.executable, code]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    if result.returncode == 77:
        pytest.skip("needs to mount a tmpfs, which this machine does not allow")
    assert result.stdout.split() == ["4", "1", "2"], result.stderr


@pytest.fixture
def used(tmp_path):
    """The folder of a service that has seen three visits."""
    with scripted_door(tmp_path, sightings=True) as porch:
        for _ in range(3):
            porch.visit(None, "unknown")
    return tmp_path


@pytest.mark.parametrize("days", [-20_000, -30, 30, 4000])
@pytest.mark.parametrize("is_upgrade", [False, True])
def test_starts_with_a_wrong_clock_lose_nothing_and_nor_does_setting_it_right(used, days, is_upgrade):
    if is_upgrade:
        (used / "retention.json").unlink()
    for off_by in (days, days, 0):
        with scripted_door(used, datetime.now(timezone.utc) + timedelta(off_by, 60), sightings=True) as porch:
            porch.wait(10 * len(rows(used)))
            porch.visit(None, "unknown")
    assert kept_counts(used) == (6, 6)


def test_a_clock_that_holds_for_a_day_is_believed_even_across_restarts(used, monkeypatch):
    monkeypatch.setattr(writer, "EXPIRY_INTERVAL_S", 0.0)
    for half_days, left in ((0, (3, 3)), (1, (0, 0))):
        with scripted_door(used, datetime.now(timezone.utc) + timedelta(400 + half_days / 2), sightings=True) as porch:
            porch.wait(0.55 * DAY_S, step_s=1800)
        assert kept_counts(used) == left


def test_old_sightings_and_rows_expire_while_the_door_runs(used, monkeypatch):
    monkeypatch.setattr(writer, "EXPIRY_INTERVAL_S", 0.0)
    for days, left in ((6, (3, 3)), (2, (0, 3)), (3, (0, 0))):
        resumed = datetime.fromtimestamp(json.loads((used / "retention.json").read_text())["time_s"], timezone.utc)
        with scripted_door(used, resumed, sightings=True, history_max_age_days=10) as porch:
            porch.wait(days * DAY_S, step_s=DAY_S / 4)
        assert kept_counts(used) == left


@pytest.mark.parametrize(
    "settings", [{}, {"sightings": True, "sightings_max_count": 1, "history_max_age_days": 1}, {"bundle": KEPT}]
)
def test_a_trial_run_on_the_services_folder_erases_nothing(used, settings):
    with scripted_door(used, is_service=False, **settings) as trial:
        trial.wait(3 * DAY_S, step_s=DAY_S / 2)
    assert kept_counts(used) == (3, 3)


def test_only_the_service_erases_sightings_that_are_switched_off(used):
    (used / "retention.json").unlink()
    for is_service, left in ((False, 3), (False, 3), (True, 0)):
        with scripted_door(used, is_service=is_service) as porch:
            porch.wait(1)
        assert kept_counts(used) == (left, 3)


def test_without_systemd_the_service_is_known_by_its_config(tmp_path):
    own, other = tmp_path / "own.toml", tmp_path / "other.toml"
    own.write_text("sightings = true")
    with scripted_door(tmp_path, is_service=False, config=own, sightings=True) as porch:
        porch.visit(None, "unknown")
    for config, text, left in ((own, "sightings = true", 1), (other, "", 1), (own, "", 0)):
        config.write_text(text)
        with scripted_door(tmp_path, is_service=False, config=config) as porch:
            porch.wait(1)
        assert kept_counts(tmp_path)[0] == left


def test_the_kept_record_of_limits_opens(tmp_path):
    shutil.copy(KEPT.with_name("retention-1.json"), tmp_path / "retention.json")
    assert Retention(tmp_path, Limits(0, 1, 1, 1)).limits == Limits(500, 30, 365, 50)
