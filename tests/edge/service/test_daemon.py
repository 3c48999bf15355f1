"""The daemon's loop, on a scripted camera and scripted clocks."""

import time
from dataclasses import replace
from datetime import datetime, timezone

import cv2
import msgspec
import pytest

from clock import Clock
from doorface.cameras.camera import HEALTHY, Camera, CameraState, Health
from doorface.service.budget import CpuBudget
from doorface.service.daemon import Daemon
from doorface.service.load import LoadMeter
from doorface.service.reporter import Reporter
from doorface.service.settings import Settings
from doorface.service.systemd import Systemd
from doorface.store.loader import BundleLoader
from doorface.vision.model.frame import Frame
from doorface.vision.pipeline import Pipeline


class Bench(Camera, Systemd):
    """A daemon's surroundings. Its frames are dated in the past, a tenth of a second apart."""

    def __init__(self, bundle_file):
        Systemd.__init__(self)
        self.events, self.status, self.feeds, self.brightness = [], {}, 0, None
        self.state, self.time_s = HEALTHY, time.monotonic() - 100
        loader = BundleLoader.of_file(bundle_file)
        reporter = Reporter("porch", loader, [lambda _event, payload, _frame: self.events.append(payload)])
        listeners = [lambda status, _people: self.status.update(msgspec.structs.asdict(status))]
        self._daemon = Daemon(Settings(cpu_budget=10_000), self, loader, reporter, listeners, self)

    def show(self, *images):
        """Returns who came and left. Whether they are authenticated is tested with the liveness rules."""
        count = len(self.events)
        for self._image in images:
            self._daemon.step()
        events = [(event["event_type"], event["track"]) for event in self.events[count:]]
        return [each for each in events if each[0] != "authenticated"]

    def read(self, _timeout_s):
        self.time_s += 0.1
        return None if self._image is None else Frame(self._image, self.time_s)

    def health(self):
        return self.state

    def steer(self, face_brightness):
        self.brightness = face_brightness

    def note_progress(self, _time_s):
        self.feeds += 1


@pytest.fixture
def bench(bundle_file):
    return Bench(bundle_file)


@pytest.fixture
def carl(carphone):
    return carphone[60:90:3]


def test_tracks_end_when_the_camera_fails_and_not_when_it_changes_size(bench, carl):
    assert bench.show(*carl) == [("recognized", 1)]
    assert 40 < bench.brightness < 200
    bench.state = Health(CameraState.NO_FRAMES, "a loose cable")
    assert bench.show(None) == [("left", 1)]
    assert (bench.status["camera"], bench.status["camera_problem"]) == ("no_frames", "a loose cable")
    assert bench.status["motion"] is False
    bench.state = HEALTHY
    assert bench.show(*carl) == [("recognized", 2)]
    assert bench.show(*(cv2.resize(image, (440, 360)) for image in carl)) == []
    assert bench.status["frame_size"] == (440, 360)


def test_an_event_is_dated_by_its_frame_and_tells_when_the_person_was_last_here(bench, carl):
    bench.show(*carl)
    bench.state = Health(CameraState.FROZEN)
    bench.show(*[None] * 190)
    bench.state = HEALTHY
    bench.show(*carl)
    first, second = (event for event in bench.events if event["event_type"] == "recognized")
    assert (datetime.now(timezone.utc) - datetime.fromisoformat(first["time"])).total_seconds() > 98
    assert (first["since_last_s"], second["since_last_s"]) == (None, pytest.approx(20, abs=0.5))


def test_the_watchdog_is_fed_by_frames_and_timeouts_but_not_by_failures(bench, carl):
    bench.show(carl[0], None)
    assert bench.feeds == 2
    broken = carl[0].astype(complex)
    bench.show(broken, None, broken)
    assert (bench.feeds, bench.status["frame_errors"]) == (2, 2)
    assert bench.show(*carl)[-1][0] == "recognized"
    assert bench.feeds == 2 + len(carl)


def test_the_status_names_whoever_has_yet_to_turn(bench, carl, monkeypatch):
    tracks, is_waiting = Pipeline.tracks.fget, True
    patched = property(lambda self: [replace(each, awaiting_turn=is_waiting) for each in tracks(self)])
    monkeypatch.setattr(Pipeline, "tracks", patched)
    bench.show(*carl)
    assert bench.status["awaiting_turn"] == ("carl",)
    is_waiting = False
    bench.show(None)
    assert bench.status["awaiting_turn"] == ()


@pytest.mark.parametrize(("budget", "is_over"), [(25, True), (35, False)])
def test_decoding_is_all_the_cpu_that_is_not_the_loops_own_work(budget, is_over):
    clock, process, loop = Clock(), Clock(), Clock()
    meter = LoadMeter(budget, process, loop, clock)
    while clock() < 13:
        meter.before_read()
        clock.sleep(0.1)
        loop.sleep(0.01)
        process.sleep(0.01 + 0.02)  # in the read, and in the camera's thread
        meter.after_read()
        meter.frames += 1
        loop.sleep(0.015)
        process.sleep(0.015)
    assert (meter.load.fps, meter.load.cpu_percent, meter.load.decoding_percent) == (10, 45, 30)
    assert meter.load.decoding_over_budget is is_over


@pytest.mark.parametrize("percent", [15, 50])
def test_a_greedy_loop_is_held_to_its_budget(percent):
    clock, cpu = Clock(), Clock()
    budget = CpuBudget(percent, clock, cpu)
    clock.sleep(3600)
    while clock() < 3610:
        cpu.sleep(0.03 if budget.effort() else 0.001)
        clock.sleep(1 / 30)
    assert cpu() / 10 == pytest.approx(percent / 100, rel=0.1)
