"""Running doors, looked after through a real sshd and a real broker under the shipped ACL."""

import json
import os
import re
import time
from contextlib import ExitStack

import numpy as np
import pytest

from broker import Subscriber, free_port, login_of, logins, mosquitto
from door import door as daemon
from door import eventually
from doorface.bundle import read_bundle, write_bundle
from doorface_trainer import samples
from drawn import KEPT, NAMES, kept, make_bundle
from sshd import Cable, Site, rows, sshd
from stores import at_boot, door, fill, small_disk
from support import ffmpeg, succeeded

# Each is a real daemon with the real networks, so a site of 30 takes minutes and 6 GB.
DOORS = int(os.environ.get("DOORFACE_TEST_DOORS", 5))
CARL, OLGA = "carl", "Olga Ö"
# Stands for a bundle that passes the self-test, and then fails on this camera's frames.
FAILS_ON_NEW_BUNDLE = """
from doorface.pipeline import Pipeline
change = Pipeline.change_household
def spoil(self, profile, residents):
    if hasattr(self, "is_running"):
        self.step = None if self.is_running else Pipeline.step.__get__(self)
    self.is_running = not getattr(self, "is_running", False)
    return change(self, profile, residents)
Pipeline.change_household = spoil
"""


class Fleet(Site):
    def __init__(self, folder, server, parts, names):
        super().__init__(folder, server)
        self.parts, self.port, self.daemons = parts, free_port(), {}
        parts.enter_context(
            mosquitto(folder, self.port, logins(folder, "technician", "homeassistant", *names, acl=True))
        )
        (folder / "password").write_text(login_of("technician")[1])
        self.settings = {"mqtt": f"mqtt://127.0.0.1:{self.port}", "mqtt_password_file": "password"}
        self.hub, self.heard = parts.enter_context(Subscriber(self.port, login_of("homeassistant"))), []

    def start(self, name, bundle, source, state=None, port=None, **settings):
        succeeded(door(self.add(name, state), "install", bundle))
        address = f"mqtt://{name}:s3cr%2Ft{name}@127.0.0.1:{port or self.port}"
        settings |= {"device_id": name, "state_dir": self.states[name], "source": source, "mqtt": address}
        self.daemons[name] = self.parts.enter_context(daemon(**settings))
        self.wait_for(name, camera="ok")

    def payloads(self, name, topic):
        self.heard += self.hub.so_far()
        return [each.payload for each in self.heard if each.topic == f"doorface/{name}/{topic}"]

    def wait_for(self, name, **expected):
        def is_so():
            return any(json.loads(last).items() >= expected.items() for last in self.payloads(name, "status")[-1:])

        eventually(is_so, f"{expected} at {name}")

    def named(self, name, since=0):
        """By its own record, which it keeps with or without the broker."""
        return {each["person"] for each in self.daemons[name].events[since:] if each["event_type"] == "recognized"}

    def wait_until_named(self, name, people, since=0):
        eventually(lambda: self.named(name, since) >= people, f"{people} at {name}")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with sshd(tmp_path_factory.mktemp("sshd")) as running:
        yield running


@pytest.fixture
def parts():
    with ExitStack() as stack:
        yield stack


def standing(folder, picture):
    """An hour of one picture, at a rate that lets many doors share two cores."""
    once = samples.write_video(folder / "once.mp4", [picture] * 120, fps=2)
    ffmpeg("-stream_loop", 59, "-i", once, "-c", "copy", folder / "hour.mp4")
    return folder / "hour.mp4"


@pytest.fixture(scope="module")
def couple(tmp_path_factory, carphone):
    olga = samples.walk_past(samples.orl_photos(10)[0], 0.1)[1]
    return standing(tmp_path_factory.mktemp("couple"), np.hstack([carphone[30], olga]))


@pytest.fixture(scope="module")
def wall(tmp_path_factory):
    return standing(tmp_path_factory.mktemp("wall"), np.full((96, 128, 3), 120, np.uint8))


@pytest.fixture(scope="module")
def only_carl(tmp_path_factory, bundle):
    path, carl = tmp_path_factory.mktemp("old") / "old", [each for each in bundle.residents if each.person.id == CARL]
    write_bundle(path, bundle.site, "2020-01-01T00:00:00+00:00", bundle.profile, bundle.models, carl)
    return path


def test_a_site_is_updated_and_a_person_removed_though_one_door_is_away_and_one_is_full(
    tmp_path, server, parts, bundle, bundle_file, only_carl, couple
):
    sound, old = [f"door{number:02}" for number in range(DOORS - 2)], read_bundle(only_carl).id
    disk = parts.enter_context(small_disk(tmp_path / "disk", 64))
    fleet = Fleet(tmp_path, server, parts, [*sound, "away", "full"])
    cables = [parts.enter_context(Cable(port)) for port in (fleet.ssh_port, fleet.port)]
    fleet.ssh_options["away"] = f"Port {cables[0].port}"
    for name in sound:
        fleet.start(name, only_carl, couple)
    fleet.start("away", only_carl, couple, port=cables[1].port)
    fleet.start("full", only_carl, couple, state=disk)
    for name in fleet.states:
        fleet.wait_until_named(name, {CARL})
    succeeded(fleet.train("status"))
    fill(disk)
    for cable in cables:
        cable.unplug()

    pushed = fleet.train("push", bundle_file)
    assert (pushed.returncode, f"2 of {DOORS} doors failed" in pushed.stderr) == (1, True)
    assert rows(pushed)["away"].startswith("FAILED unreachable")
    assert re.match("FAILED .* the disk is full", rows(pushed)["full"])
    for name in sound:
        sent_kb = re.fullmatch(rf"ok installed {bundle.id}: adds {OLGA} \(sent (.*) kB\)", rows(pushed)[name])[1]
        assert float(sent_kb) < 20
        fleet.wait_for(name, bundle=bundle.id)
        fleet.wait_until_named(name, {CARL, OLGA})
    for name in ("away", "full"):
        assert (fleet.daemons[name].process.poll(), at_boot(fleet.states[name])) == (None, (old, {CARL}, None))
        assert fleet.daemons[name].events[-1]["event_type"] != "left"
    status = rows(fleet.train("status"))
    assert {name for name, row in status.items() if f"behind {bundle.id}" in row} == {"away", "full"}
    assert (status["away"].split()[0], status["full"].split()[:2]) == ("offline", ["online", "ok"])

    seen = {name: len(each.events) for name, each in fleet.daemons.items()}
    revoked = fleet.train("revoke", CARL)
    assert [name for name, row in rows(revoked).items() if not row.startswith("ok revoked")] == ["away"]
    assert "left a suspension, which it applies" in rows(revoked)["away"]
    for name in (*sound, "full"):
        fleet.wait_for(name, revoked=[CARL])
    status = fleet.train("status")
    assert [line.split()[1] for line in status.stdout.splitlines() if line.startswith("!")] == ["away"]
    assert "REMOVAL NOT CONFIRMED: carl" in rows(status)["away"]

    published = len(fleet.payloads("away", "event"))
    cables[1].is_plugged = True
    fleet.wait_for("away", suspended=[CARL], residents=[])
    assert "SUSPENDED, NOT YET ERASED: carl" in rows(fleet.train("status"))["away"]
    for name, running in fleet.daemons.items():
        # Carl still stands there, and is now a stranger.
        eventually(lambda: "unknown" in [each["event_type"] for each in running.events[seen[name] :]])  # noqa: B023
        assert [
            (each["event_type"], each["reason"]) for each in running.events[seen[name] :] if each["person"] == CARL
        ] == [("left", "identity_changed")]
    assert not any(b"recognized" in payload for payload in fleet.payloads("away", "event")[published:])

    cables[0].is_plugged = True
    (disk / "filler").unlink()
    succeeded(fleet.train("revoke", CARL, "away"))
    finished = rows(succeeded(fleet.train("push", bundle_file)))
    assert {name for name, row in finished.items() if row.startswith("ok installed")} == {"away", "full"}
    for name in fleet.states:
        fleet.wait_for(name, bundle=bundle.id, revoked=[CARL], suspended=[])
        fleet.wait_until_named(name, {OLGA}, seen[name])
        assert fleet.named(name, seen[name]) == {OLGA}
    succeeded(fleet.train("status"))

    succeeded(fleet.train("reinstate", CARL, "full"))
    succeeded(fleet.train("push", bundle_file, "full"))
    fleet.wait_until_named("full", {CARL}, seen["full"])
    assert "REMOVAL NOT CONFIRMED" in rows(fleet.train("status"))["full"]


def test_a_door_that_was_switched_off_during_a_removal_never_publishes_that_name(
    tmp_path, server, parts, bundle_file, couple
):
    fleet = Fleet(tmp_path, server, parts, ["off"])
    succeeded(door(fleet.add("off"), "install", bundle_file))
    fleet.ssh_options["off"] = f"Port {free_port()}"
    assert fleet.train("revoke", OLGA).returncode == 1
    fleet.start("off", bundle_file, couple)
    eventually(lambda: len(fleet.payloads("off", "event")) >= 2, "two verdicts")
    assert {json.loads(payload)["person"] for payload in fleet.payloads("off", "event")} == {CARL, None}


def test_a_canary_that_turns_unhealthy_is_rolled_back_and_stops_the_rollout(tmp_path, server, parts, wall):
    fleet, update = Fleet(tmp_path, server, parts, ["frail", "sound"]), make_bundle(tmp_path / "new", *NAMES, day=2)
    succeeded(door(fleet.add("silent"), "install", KEPT))
    fleet.start("frail", KEPT, wall, prelude=FAILS_ON_NEW_BUNDLE)
    fleet.start("sound", KEPT, wall)
    stopped = fleet.train("push", update, "--canary")
    assert (stopped.returncode, "the canary stopped the rollout" in stopped.stderr) == (1, True)
    assert rows(stopped) == {
        "silent": "not tried",
        "frail": f"FAILED turned unhealthy: its frames raise errors; rolled back to {kept().id}",
        "sound": "not tried",
    }
    assert {at_boot(state)[0] for state in fleet.states.values()} == {kept().id}
    assert "no door is fit to be the canary" in fleet.train("push", update, "silent", "--canary").stderr
    started = time.monotonic()
    passed = rows(succeeded(fleet.train("push", update, "silent", "sound", "--canary-s", 2)))
    assert time.monotonic() - started > 2
    assert "canary, healthy" in passed["sound"] and passed["silent"].startswith("ok installed")
    status = rows(fleet.train("status", "--bundle", KEPT))
    assert status["silent"].startswith("never seen") and status["sound"].endswith(f"ahead of {kept().id}")
