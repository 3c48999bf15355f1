"""What all cameras share, on scripted clocks and a scripted driver."""

import queue
from contextlib import closing
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clock import Clock
from door import eventually
from doorface.cameras import live, supervisor
from doorface.cameras.live import Driver, LiveCamera
from doorface.cameras.opening import open_camera
from doorface.cameras.paced_file import PacedFile
from doorface.cameras.rate_limit import RateLimit
from doorface.cameras.settings import CameraSettings
from doorface.cameras.source import Kind, Source
from doorface.cameras.v4l2 import V4l2Driver
from doorface.cameras.video_file import VideoFile
from doorface.errors import DoorfaceError
from doorface.vision.model.frame import Frame


class Script(Driver):
    """`capture` blocks until the test supplies a grey level, or an exception."""

    def __init__(self):
        self.clock, self.opened, self._waiting = Clock(), 0, queue.Queue()

    def open(self):
        self.opened += 1
        return self

    def capture(self, _face_brightness):
        answer = queue.Queue()
        self._waiting.put(answer)
        level = answer.get()
        if isinstance(level, Exception):
            raise level
        return Frame(np.full((4, 4, 3), level, np.uint8), self.clock())

    def close(self):
        pass

    def next_call(self):
        return self._waiting.get(timeout=60)

    def deliver(self, *levels):
        """One a second. Returns when the camera is waiting for more."""
        for level in levels:
            call = self.next_call()
            self.clock.sleep(1)
            call.put(level)
        self._waiting.put(self.next_call())


@pytest.fixture
def script(monkeypatch):
    monkeypatch.setattr(supervisor, "REOPEN_INTERVAL_S", 0)
    return Script()


@pytest.fixture
def camera(script):
    with closing(LiveCamera(script.open, clock=script.clock)) as camera:
        yield camera


def level_of(capture):
    return capture and capture.image[0, 0, 0]


def test_a_slow_reader_gets_only_the_newest_frame(script, camera):
    assert camera.health().state == "starting"
    script.deliver(50, 60)
    assert [level_of(camera.read(0)) for _ in range(2)] == [60, None]


def test_any_exception_in_a_driver_is_reported_and_the_camera_reopened(script, camera):
    script.deliver(50, IndexError("oops"))
    assert camera.health().state == "no_frames" and "oops" in camera.health().problem
    script.deliver(70)
    assert (camera.health().state, level_of(camera.read(0)), script.opened) == ("ok", 70, 2)


def test_a_repeated_picture_is_withheld_then_reported_then_reopened_ever_more_rarely(script, camera):
    script.deliver(50)
    camera.read(0)
    script.deliver(*[50] * 5)
    assert (camera.health().state, camera.read(0)) == ("ok", None)
    script.deliver(50)
    assert camera.health().state == "frozen"
    script.deliver(*[50] * 6)
    assert (camera.health().state, script.opened) == ("frozen", 2)
    script.deliver(*[50] * 17)
    assert script.opened == 2
    script.deliver(51)
    assert (camera.health().state, level_of(camera.read(0))) == ("ok", 51)


def test_a_black_night_is_not_a_frozen_camera(script, camera):
    script.deliver(*[3] * 30)
    assert (camera.health().state, level_of(camera.read(0)), script.opened) == ("ok", 3, 1)


def test_a_hung_read_is_left_behind_and_its_late_frame_is_ignored(script, camera):
    script.deliver(50)
    hung = script.next_call()
    script.clock.sleep(3)
    assert camera.health().state == "no_frames"
    script.clock.sleep(supervisor.HUNG_AFTER_S)
    camera.read(0)
    script.deliver(60)
    assert (camera.health().state, level_of(camera.read(0))) == ("ok", 60)
    hung.put(99)
    assert camera.read(0.2) is None


def test_a_driver_that_keeps_hanging_ends_the_process_instead_of_leaking_threads(script, camera):
    with pytest.raises(DoorfaceError, match="new process"):
        for _ in range(supervisor.MAX_HUNG_THREADS):
            script.next_call()
            script.clock.sleep(supervisor.HUNG_AFTER_S)
            camera.read(0)


@pytest.mark.parametrize(("levels", "patience_s"), [((), live.FIRST_FRAME_S), ((50,), live.NEW_PROCESS_AFTER_S)])
def test_a_library_that_lists_cameras_once_gets_a_new_process_and_soon_if_it_never_worked(script, levels, patience_s):
    with closing(LiveCamera(script.open, needs_new_process=True, clock=script.clock)) as camera:
        script.deliver(*levels)
        script.clock.sleep(patience_s - 1)
        camera.read(0)
        script.clock.sleep(1)
        with pytest.raises(DoorfaceError, match="new process"):
            camera.read(0)


def test_a_frame_that_waited_for_its_reader_is_stale(script, camera):
    script.deliver(50)
    assert camera.read(0).is_fresh and camera.lag_s() == 0
    script.deliver(60)
    script.clock.sleep(1.2)
    assert not camera.read(0).is_fresh


def test_the_frames_that_a_driver_kept_through_a_pause_are_stale(script, camera):
    script.deliver(50)
    script.clock.sleep(10)
    script.deliver(60)
    assert not camera.read(0).is_fresh
    script.deliver(70)
    assert camera.read(0).is_fresh


@pytest.mark.parametrize("period", [2, 3, 4, 6])
def test_a_dithered_rate_sees_every_phase_of_a_flicker_within_two_seconds(period):
    rate = RateLimit(15, is_dithered=True)
    admitted = [index for index in range(330) if rate.admits(index / 30)]
    assert len(admitted) == pytest.approx(165, abs=2)
    for start in range(30, 270):
        assert {index % period for index in admitted if start <= index < start + 60} == set(range(period))


@pytest.mark.parametrize("is_dithered", [False, True])
def test_a_camera_at_just_the_rate_loses_no_frame_to_jitter(is_dithered):
    rate, jitter = RateLimit(15, is_dithered), np.random.default_rng(0).uniform(0, 0.01, 150)
    assert all(rate.admits(index / 15 + jitter[index]) for index in range(150))


def test_frames_beyond_the_rate_are_never_converted(monkeypatch):
    class ThirtyFps:
        def grab(self):
            clock.sleep(1 / 30)
            return True

        def retrieve(self):
            return True, np.zeros((2, 2, 3), np.uint8)

    clock = Clock()
    monkeypatch.setattr("doorface.cameras.v4l2.time.monotonic", clock)
    driver = V4l2Driver(ThirtyFps(), "", CameraSettings(max_fps=12))
    assert [driver.capture(None).time_s for _ in range(121)][-1] == pytest.approx(10, abs=0.2)
    driver.is_hurried = True
    assert [driver.capture(None).time_s for _ in range(30)][-1] == pytest.approx(11, abs=0.2)


def test_a_row_of_bytes_from_a_v4l2_camera_is_made_a_picture_or_refused():
    picture = np.arange(2 * 4 * 3, dtype=np.uint8).reshape(2, 4, 3)
    rows = [picture.reshape(1, -1), picture[..., 0].reshape(1, -1)]
    sides = {cv2.CAP_PROP_FRAME_WIDTH: 4.0, cv2.CAP_PROP_FRAME_HEIGHT: 2.0}
    capture = SimpleNamespace(grab=lambda: True, retrieve=lambda: (True, rows.pop(0)), get=sides.get)
    driver = V4l2Driver(capture, "/dev/video0", CameraSettings())
    assert np.array_equal(driver.capture(None).image, picture)
    with pytest.raises(DoorfaceError, match="cannot convert"):
        driver.capture(None)


def test_a_v4l2_camera_that_is_not_plugged_in_is_waited_for():
    with closing(open_camera(Source.parse("/dev/v4l/by-id/usb-absent-video-index0"), CameraSettings())) as camera:
        assert "plug it in" in eventually(lambda: camera.health().problem)
        assert camera.read(0) is None


def test_a_file_plays_at_its_own_pace_and_a_slow_reader_misses_frames(carl_visit):
    clock = Clock()
    camera = PacedFile(VideoFile(carl_visit), 0, clock, clock.sleep)
    assert [camera.read(1).time_s for _ in range(3)] == pytest.approx([0, 1 / 30, 2 / 30])
    assert clock() == pytest.approx(2 / 30)
    assert camera.read(0.001) is None
    clock.now_s = 1.01
    assert camera.read(1).time_s == pytest.approx(1)
    clock.now_s = 9
    assert camera.read(1).time_s == pytest.approx(59 / 30)
    with pytest.raises(EOFError):
        camera.read(1)


@pytest.mark.parametrize(
    ("text", "kind", "name"),
    [
        ("picamera:1", Kind.PICAMERA, "picamera:1"),
        ("Jetson", Kind.JETSON, "jetson"),
        ("/dev/porch-camera", Kind.V4L2, "/dev/porch-camera"),
        ("RTSP://u:p@cam/live?x=1", Kind.RTSP, "rtsp://cam:554"),
        ("rtsps://[::1]:7441/secret-token", Kind.RTSP, "rtsps://[::1]:7441"),
        ("http://u:p@cam:81/stream", Kind.HTTP, "http://cam:81"),
        ("12:30 porch.mp4", Kind.FILE, "12:30 porch.mp4"),
    ],
)
def test_a_source_is_told_by_its_name(text, kind, name):
    assert (Source.parse(text).kind, Source.parse(text).name) == (kind, name)


@given(
    st.sampled_from(["rtsp://", "rtsp:/", "rtps://", "http://", " rtsp://", ""]),
    st.text("/?#@:[]% a1", max_size=3),
    st.sampled_from(["admin:s3cr{}s3cr@cam/x", "admin:4711{}s3cr@cam/x", "admin:s3cr@s3cr{}@cam/x"]),
)
def test_no_address_however_mistyped_shows_its_password(scheme, middle, rest):
    try:
        shown = repr(Source.parse(scheme + rest.format(middle)))
    except DoorfaceError as error:
        shown = str(error)
    assert "s3cr" not in shown and "4711" not in shown


def test_on_standby_a_camera_converts_one_frame_a_second_and_stays_healthy(script, camera):
    script.deliver(50)
    camera.stand_by(True)
    script.deliver(60)
    assert level_of(camera.read(0)) == 60
    script.next_call().put(70)
    call = script.next_call()
    assert camera.read(0) is None and not camera.health().is_faulty
    camera.stand_by(False)
    call.put(80)
    script.deliver(90)
    assert level_of(camera.read(0)) == 90
