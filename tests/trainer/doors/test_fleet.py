"""Running doors, looked after through a real sshd and a real broker under the shipped ACL."""

import json
import os
import re
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import count

import numpy as np
import pytest

from broker import Subscriber, free_port, login_of, logins, mosquitto
from door import door as daemon
from door import eventually
from doorface.bundle.archive import write_bundle
from doorface_trainer.demo import samples
from drawn import KEPT, NAMES, kept, make_bundle
from sshd import Cable, Site, rows, sshd
from stores import at_boot, door, fill, small_disk
from support import succeeded

# Each is a real daemon with the real networks, so a site of 30 takes minutes and several GB.
DOORS = int(os.environ.get("DOORFACE_TEST_DOORS", 5))
CARL, OLGA = "carl", "Olga Ö"
VERDICTS = ("recognized", "unknown")
# The camera shows its wall, or a picture for as long as that file is there.
CAMERA = """
import numpy
from doorface.cameras.paced_file import Frame, PacedFile
read = PacedFile.read
def show(*arguments):
    capture = read(*arguments)
    try:
        return capture and Frame(numpy.load({visitors!r}), capture.time_s)
    except FileNotFoundError:
        return capture
PacedFile.read = show
"""
# Stands for a bundle that passes the self-test, and then fails on this camera's frames.
FAILS_ON_NEW_BUNDLE = """
from doorface.vision.pipeline import Pipeline
change = Pipeline.change_residents
def spoil(self, profile, residents):
    if hasattr(self, "is_running"):
        self.step = None if self.is_running else Pipeline.step.__get__(self)
    self.is_running = not getattr(self, "is_running", False)
    return change(self, profile, residents)
Pipeline.change_residents = spoil
"""


class Fleet(Site):
    def __init__(self, folder, server, parts, wall, couple, names):
        super().__init__(folder, server)
        self.parts, self.port, self.daemons = parts, free_port(), {}
        self.wall, self.couple, self.arrivals = wall, couple, defaultdict(count)
        parts.enter_context(
            mosquitto(folder, self.port, logins(folder, "technician", "homeassistant", *names, acl=True))
        )
        (folder / "password").write_text(login_of("technician")[1])
        self.settings = {"mqtt": f"mqtt://127.0.0.1:{self.port}", "mqtt_password_file": "password"}
        self.hub, self.heard = parts.enter_context(Subscriber(self.port, login_of("homeassistant"))), []

    def start(self, name, bundle, state=None, port=None, prelude=""):
        succeeded(door(self.add(name, state), "install", bundle))
        address = f"mqtt://{name}:s3cr%2Ft{name}@127.0.0.1:{port or self.port}"
        prelude += CAMERA.format(visitors=str(self.folder / f"at-{name}.npy"))
        settings = {"device_id": name, "state_dir": self.states[name], "source": self.wall, "mqtt": address}
        self.daemons[name] = self.parts.enter_context(daemon(prelude, **settings))
        self.wait_for(name, camera="ok")

    def payloads(self, name, topic):
        self.heard += self.hub.so_far()
        return [each.payload for each in self.heard if each.topic == f"doorface/{name}/{topic}"]

    def wait_for(self, name, **expected):
        def is_so():
            return any(json.loads(last).items() >= expected.items() for last in self.payloads(name, "status")[-1:])

        eventually(is_so, f"{expected} at {name}")

    def arrive(self, name):
        """Carl and Olga step up to a door. Returns a function that waits for its two verdicts, in its own record."""
        running, since = self.daemons[name], len(self.daemons[name].events)
        # A stranger who came back to the very same pixels would be taken for a poster.
        np.save(self.folder / "arriving.npy", np.roll(self.couple, 3 * next(self.arrivals[name]), axis=1))
        (self.folder / "arriving.npy").rename(self.folder / f"at-{name}.npy")

        def verdicts():
            found = [each["person"] for each in running.events[since:] if each["event_type"] in VERDICTS]
            return set(found) if len(found) >= 2 else None

        return lambda: eventually(verdicts, f"two verdicts at {name}")

    def leave(self, name):
        """Returns once the door has ended its tracks, so that the next arrival is a new visit."""
        (self.folder / f"at-{name}.npy").unlink()
        eventually(lambda: self.daemons[name].log.rpartition("frames of ")[2].startswith("64x64"), "the wall")

        def is_empty():
            last_types = {each["track"]: each["event_type"] for each in list(self.daemons[name].events)}
            return set(last_types.values()) <= {"left"}

        eventually(is_empty, f"the end of the tracks at {name}")

    def visit(self, names):
        """Whom each door takes the couple for; None is a stranger. A few doors at a time, which two cores can bear."""
        verdicts = {}
        for start in range(0, len(names), 5):
            waits = {name: self.arrive(name) for name in names[start : start + 5]}
            verdicts |= {name: wait() for name, wait in waits.items()}
            for name in waits:
                self.leave(name)
        return verdicts


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with sshd(tmp_path_factory.mktemp("sshd")) as running:
        yield running


@pytest.fixture
def parts():
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="module")
def couple(carphone):
    return np.hstack([carphone[30], samples.walk_past(samples.orl_photos(10)[0], 0.1)[1]])


@pytest.fixture(scope="module")
def wall(tmp_path_factory):
    """Half an hour of nobody."""
    frames = [np.full((64, 64, 3), 120, np.uint8)] * 3600
    return samples.write_video(tmp_path_factory.mktemp("wall") / "wall.mp4", frames, fps=2)


@pytest.fixture
def fleet_of(tmp_path, server, parts, wall, couple):
    return lambda *names: Fleet(tmp_path, server, parts, wall, couple, names)


@pytest.fixture(scope="module")
def only_carl(tmp_path_factory, bundle):
    path, carl = tmp_path_factory.mktemp("old") / "old", [each for each in bundle.residents if each.person.id == CARL]
    write_bundle(path, bundle.site, "2020-01-01T00:00:00+00:00", bundle.profile, bundle.models, carl)
    return path


def test_a_site_is_updated_and_a_person_removed_though_one_door_is_away_and_one_is_full(
    tmp_path, parts, fleet_of, bundle, bundle_file, only_carl
):
    sound = [f"door{number:02}" for number in range(DOORS - 2)]
    everywhere, disk = [*sound, "away", "full"], parts.enter_context(small_disk(tmp_path / "disk", 64))
    fleet = fleet_of(*everywhere)
    to_sshd, to_broker = (parts.enter_context(Cable(port)) for port in (fleet.ssh_port, fleet.port))
    fleet.ssh_options["away"] = f"Port {to_sshd.port}"
    for name in sound:
        fleet.start(name, only_carl)
    fleet.start("away", only_carl, port=to_broker.port)
    fleet.start("full", only_carl, state=disk)
    succeeded(fleet.train("status"))
    fill(disk)
    to_sshd.unplug()
    to_broker.unplug()

    pushed = fleet.train("push", bundle_file)
    assert (pushed.returncode, f"2 of {DOORS} doors failed" in pushed.stderr) == (1, True)
    assert rows(pushed)["away"].startswith("FAILED unreachable")
    assert re.match("FAILED .* the disk is full", rows(pushed)["full"])
    for name in sound:
        sent_kb = re.fullmatch(rf"ok installed {bundle.id}: adds {OLGA} \(sent (.*) kB\)", rows(pushed)[name])[1]
        assert float(sent_kb) < 20
        fleet.wait_for(name, bundle=bundle.id)
    assert fleet.visit(everywhere) == {name: {CARL, OLGA if name in sound else None} for name in everywhere}
    status = rows(fleet.train("status"))
    assert {name for name, row in status.items() if f"behind {bundle.id}" in row} == {"away"}
    assert "the disk is full" in status["full"]
    assert (status["away"].split()[0], status["full"].split()[:2]) == ("offline", ["online", "ok"])

    assert CARL in fleet.arrive("full")()
    revoked = fleet.train("revoke", CARL)
    assert [name for name, row in rows(revoked).items() if not row.startswith("ok revoked")] == ["away"]
    assert "left a suspension, which it applies" in rows(revoked)["away"]
    for name in (*sound, "full"):
        fleet.wait_for(name, revoked=[CARL])
    last = [each for each in fleet.daemons["full"].events if each["person"] == CARL][-1]
    assert (last["event_type"], last["reason"]) == ("left", "identity_changed")
    fleet.leave("full")
    status = fleet.train("status")
    assert [line.split()[1] for line in status.stdout.splitlines() if line.startswith("!")] == ["away"]
    assert "REMOVAL NOT CONFIRMED: carl" in rows(status)["away"]

    to_broker.is_plugged = True
    fleet.wait_for("away", suspended=[CARL])
    assert "SUSPENDED, NOT YET ERASED: carl" in rows(fleet.train("status"))["away"]
    named = fleet.visit(everywhere)
    # Carl's erasure may have made room for Olga.
    assert CARL not in named.pop("full")
    assert named == {name: {None, OLGA if name in sound else None} for name in named}

    to_sshd.is_plugged = True
    (disk / "filler").unlink()
    succeeded(fleet.train("revoke", CARL, "away"))
    finished = rows(succeeded(fleet.train("push", bundle_file)))
    assert {name for name, row in finished.items() if row.startswith("ok installed")} == {"away"}
    for name in everywhere:
        fleet.wait_for(name, bundle=bundle.id, revoked=[CARL], suspended=[])
    assert fleet.visit(["away", "full"]) == {"away": {None, OLGA}, "full": {None, OLGA}}
    succeeded(fleet.train("status"))

    succeeded(fleet.train("reinstate", CARL, "full"))
    succeeded(fleet.train("push", bundle_file, "full"))
    fleet.wait_for("full", residents=sorted(each.person.id for each in bundle.residents))
    assert fleet.visit(["full"]) == {"full": {CARL, OLGA}}
    succeeded(fleet.train("status"))


def test_a_door_that_was_switched_off_during_a_removal_never_publishes_that_name(fleet_of, bundle_file, couple):
    fleet = fleet_of("off")
    succeeded(door(fleet.add("off"), "install", bundle_file))
    fleet.ssh_options["off"] = f"Port {free_port()}"
    assert fleet.train("revoke", OLGA).returncode == 1
    np.save(fleet.folder / "at-off.npy", couple)
    fleet.start("off", bundle_file)

    def verdicts():
        events = map(json.loads, fleet.payloads("off", "event"))
        return [each["person"] for each in events if each["event_type"] in VERDICTS]

    eventually(lambda: {CARL, None} <= set(verdicts()), "two verdicts")
    assert OLGA not in verdicts()


def test_a_canary_that_turns_unhealthy_is_rolled_back_and_stops_the_rollout(tmp_path, fleet_of):
    fleet, update = fleet_of("frail", "sound"), make_bundle(tmp_path / "new", *NAMES, day=2)
    succeeded(door(fleet.add("silent"), "install", KEPT))
    fleet.start("frail", KEPT, prelude=FAILS_ON_NEW_BUNDLE)
    fleet.start("sound", KEPT)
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
