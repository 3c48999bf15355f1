"""The door as a service: its store, systemd, and faults of the machine."""

import json
import re
import socket
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from broker import PATIENCE_S, Subscriber
from door import DISCOVERY, EVENT, NAMED, door, events_in, eventually, status_when
from support import CHECKOUT, command, program, story, succeeded

FAIL_ONE_FRAME = """
import itertools
from doorface.vision.pipeline import Pipeline
step, calls = Pipeline.step, itertools.count()
def failing(self, *arguments):
    return 1 / 0 if self.tracks and self.tracks[0].person and not next(calls) else step(self, *arguments)
Pipeline.step = failing
"""
# Every write to a file fails, as on a full disk.
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
HANG_IN_THE_THIRD_FRAME = """
import itertools, os, time
from doorface.vision.pipeline import Pipeline
calls = itertools.count()
Pipeline.step = lambda *_: [] if next(calls) < 2 else os.write(2, b"hung") and time.sleep(600)
"""


@pytest.fixture
def systemd():
    """Its end of the notification socket, and the variables that it sets."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("")
        listener.settimeout(PATIENCE_S)
        yield listener, {"NOTIFY_SOCKET": "@" + listener.getsockname()[1:].decode(), "WATCHDOG_USEC": "400000"}


def heard(listener, text):
    eventually(lambda: text in listener.recv(4096).decode(), text)


def components(hub):
    return json.loads(hub.until(DISCOVERY)[-1].payload)["components"]


def test_the_service_waits_for_a_bundle_and_follows_the_store(bundle_file, bundle, long_visit, port, systemd, tmp_path):
    (listener, variables), state = systemd, tmp_path / "state"
    with (
        Subscriber(port) as hub,
        Subscriber(port, topics=[DISCOVERY]) as discovery,
        door(env=variables, state_dir=state, source=long_visit, port=port) as porch,
    ):
        for message in ("READY=1", "STATUS=waiting for a bundle", "WATCHDOG=1"):
            heard(listener, message)
        assert "waiting for a bundle" in status_when(hub, bundle=None, camera="ok")[0]["bundle_problem"]
        assert "last_seen_carl" not in components(discovery)

        succeeded(command("doorface", "install", bundle_file, "--state-dir", state))
        status_when(hub, bundle=bundle.id, bundle_problem=None, last_person="carl")
        assert components(discovery)["last_seen_carl"]["name"] == "carl last seen"

        succeeded(command("doorface", "revoke", "carl", "--state-dir", state))
        _, messages = status_when(hub, revoked=["carl"], last_person=None)
        assert [(event["event_type"], event["reason"]) for event in events_in(messages)] == [
            ("left", "identity_changed")
        ]
        eventually(lambda: components(discovery)["last_seen_carl"] == {"platform": "sensor"})
        assert "last_seen_carl" not in components(discovery)
        porch.wait_for_event("unknown")


def test_the_watchdog_is_fed_without_a_camera_but_not_by_a_hung_loop(bundle_file, long_visit, systemd):
    listener, variables = systemd
    with door(env=variables, bundle=bundle_file, source="/dev/v4l/by-id/absent"):
        for message in ("STATUS=there is no camera", "WATCHDOG=1", "WATCHDOG=1"):
            heard(listener, message)
    with door(HANG_IN_THE_THIRD_FRAME, env=variables, bundle=bundle_file, source=long_visit) as porch:
        porch.wait_for_log("hung")
        listener.settimeout(1)
        with pytest.raises(TimeoutError):
            for _ in range(20):
                listener.recv(4096)


def test_one_failing_frame_ends_the_track_and_nothing_else(bundle_file, long_visit, port):
    with Subscriber(port) as hub, door(FAIL_ONE_FRAME, bundle=bundle_file, source=long_visit, port=port) as porch:
        status_when(hub, frame_errors=1)
        porch.wait_for_event("recognized", 2)
        assert story(porch.events) == [*NAMED, NAMED[0]]
        assert porch.log.count("ZeroDivisionError") == 1


def test_sightings_are_kept_only_while_switched_on(bundle_file, visits, systemd, tmp_path):
    _, variables = systemd
    succeeded(command("doorface", "install", bundle_file, "--state-dir", tmp_path))
    with door(env=variables, state_dir=tmp_path, source=visits, sightings=True):
        eventually(lambda: list(tmp_path.glob("sightings/*.carl.jpg")))
    with door(env=variables, state_dir=tmp_path, source=visits) as porch:
        porch.wait_for_event("left")
        porch.stop()
    assert not list(tmp_path.rglob("*.jpg"))


def test_a_full_disk_costs_the_journal_and_the_sightings_but_no_event(bundle_file, visits, port, tmp_path):
    succeeded(command("doorface", "install", bundle_file, "--state-dir", tmp_path / "state"))
    settings = {"state_dir": tmp_path / "state", "source": visits, "port": port, "sightings": True}
    with Subscriber(port) as hub, door(FULL_DISK, stdout=Path("/dev/full"), **settings) as porch:
        assert story(events_in([message for _ in range(3) for message in hub.until(EVENT)])) == [*NAMED, NAMED[0]]
        porch.stop()
    assert not list(tmp_path.glob("state/sightings/*"))


def test_a_jump_of_the_wall_clock_changes_only_the_dates(bundle_file, visits, port, tmp_path):
    library = subprocess.check_output([program("faketime"), "-f", "+0", "printenv", "LD_PRELOAD"], text=True).strip()
    offset, draft = tmp_path / "offset", tmp_path / "draft"
    offset.write_text("+0")
    faked = {"LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": str(offset), "FAKETIME_CACHE_DURATION": "1"}
    # libfaketime breaks the absolute sleep that Python uses, unless it fakes that clock too.
    sleep = "import select, time; time.sleep = lambda seconds: select.select([], [], [], seconds)"
    with (
        Subscriber(port) as hub,
        door(sleep, faked | {"DONT_FAKE_MONOTONIC": "1"}, bundle=bundle_file, source=visits, port=port) as porch,
    ):
        events = events_in(hub.until(EVENT))
        for days in (-400, 900):
            draft.write_text(f"{days:+}d")
            draft.replace(offset)
            events += events_in(hub.until(EVENT) + hub.until(EVENT))
            shift = datetime.fromisoformat(events[-1]["time"]) - datetime.now(timezone.utc)
            assert abs(shift - timedelta(days)) < timedelta(minutes=1)
            assert 2 < events[-1]["since_last_s"] < 60
        assert story(events) == [*NAMED, *NAMED, NAMED[0]]
        assert porch.log.count("connected to the broker") == 1


@pytest.mark.parametrize(
    ("name", "drop_in", "exposure"), [("doorface", None, 20), ("doorface-back", "jetson.conf", 30)]
)
def test_systemd_accepts_the_unit_and_finds_it_confined(tmp_path, name, drop_in, exposure):
    unit, folder = tmp_path / f"{name}.service", CHECKOUT / "systemd"
    text = (folder / "doorface.service").read_text() + ((folder / drop_in).read_text() if drop_in else "")
    # The program must exist.
    unit.write_text(re.sub(r"(?m)^ExecStart=\S+", f"ExecStart={sys.executable}", text))
    for verb in (["verify", "--recursive-errors=no"], ["security", "--offline=true", f"--threshold={exposure}"]):
        result = subprocess.run([program("systemd-analyze"), *verb, unit], capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, ""), result.stdout
