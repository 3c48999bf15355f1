"""Network cameras against real RTSP and HTTP servers on loopback."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from broker import PATIENCE_S, free_port
from door import eventually, rtsp_address, rtsp_camera
from doorface.cameras.network.multipart import parts
from doorface.cameras.opening import open_camera
from doorface.cameras.settings import CameraSettings
from doorface.cameras.source import Source
from http_camera import http_address, http_camera, jpeg
from streams import FPS, encode, link_to, number_of, numbered

# A second, and what a loaded machine adds between the server and the first packet's arrival.
MAX_FRESH_AGE_S = 1.6


@pytest.fixture(scope="module")
def http_port():
    with http_camera() as server:
        yield server.server_port


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("stream") / "numbered.mp4", map(numbered, range(60 * FPS)), 1, b="600k")


@pytest.fixture(scope="module")
def rtsp_port(video):
    port = free_port()
    with rtsp_camera(port, video):
        yield port


@contextmanager
def opened(address, **settings):
    with closing(open_camera(Source.parse(address), CameraSettings(**settings))) as camera:
        yield camera


def problem_of(address):
    with opened(address) as camera:
        problem = eventually(lambda: camera.health().problem)
    assert "s3cr" not in problem and "127.0.0.1" in problem
    return problem


class Viewer:
    """Reads a camera through a link, and notes each frame's true age."""

    def __init__(self, camera, link):
        self._camera, self._link, self.seen = camera, link, []

    def watch(self, until):
        deadline_s = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline_s:
            if frame := self._camera.read(0.1):
                started_s = max(each for each in self._link.started_s if each < frame.time_s + 0.5)
                age_s = time.monotonic() - started_s - number_of(frame) / FPS
                self.seen.append((age_s, frame.is_fresh))
                if until(age_s, frame):
                    return
        raise AssertionError(f"it never came; the last frames were {self.seen[-5:]}")

    def watch_until_fresh(self):
        self.watch(lambda _, frame: frame.is_fresh)


def slow_link(viewer, camera, link, rate):
    viewer.watch_until_fresh()
    link.bytes_per_s = 0.5 * rate
    viewer.watch(lambda *_: (camera.lag_s() or 0) >= 1)
    viewer.watch(lambda *_: len(link.started_s) > 1)


def slow_from_the_start(viewer, camera, link, rate):
    viewer.watch(lambda age_s, _: age_s > 3)
    assert not any(is_fresh for _, is_fresh in viewer.seen) and camera.lag_s() != 0


def stall_and_burst(viewer, camera, link, rate):
    viewer.watch_until_fresh()
    link.flowing.clear()
    time.sleep(3)
    link.bytes_per_s = 4 * rate
    link.flowing.set()
    viewer.watch(lambda age_s, _: age_s > MAX_FRESH_AGE_S)
    link.bytes_per_s = None
    viewer.watch_until_fresh()


def slow_reader(viewer, camera, link, rate):
    viewer.watch_until_fresh()
    time.sleep(4)
    count = len(viewer.seen)
    viewer.watch_until_fresh()
    assert len(viewer.seen) - count < 2 * FPS


@pytest.fixture(scope="module")
def trials(rtsp_port, http_port, video):
    """Each takes several seconds of waiting, so all run at once."""

    def trial(kind, scenario):
        is_rtsp = kind == "rtsp"
        rate = video.stat().st_size / 60 if is_rtsp else len(jpeg(0)) * FPS
        with link_to(rtsp_port if is_rtsp else http_port) as link:
            link.bytes_per_s = 0.5 * rate if scenario is slow_from_the_start else None
            with opened(rtsp_address(link.port) if is_rtsp else http_address(link.port, f"basic/{kind}")) as camera:
                scenario(viewer := Viewer(camera, link), camera, link, rate)
        return viewer.seen

    with ThreadPoolExecutor(len(TRIALS)) as pool:
        return {each: pool.submit(trial, *each) for each in TRIALS}


TRIALS = [
    *itertools.product(["rtsp", "stream"], [slow_link, slow_from_the_start, stall_and_burst]),
    ("rtsp", slow_reader),
    ("stamped", slow_link),
    ("flv", stall_and_burst),
]


@pytest.mark.parametrize(("kind", "scenario"), TRIALS)
def test_no_old_frame_is_fresh(trials, kind, scenario):
    seen = trials[kind, scenario].result()
    assert [age_s for age_s, is_fresh in seen if is_fresh and age_s > MAX_FRESH_AGE_S] == []


@pytest.mark.parametrize("login", ["basic", "digest"])
@pytest.mark.parametrize("kind", ["snapshot", "stream", "flv"])
def test_an_http_camera_gives_fresh_upright_frames_after_either_login(http_port, login, kind):
    with opened(http_address(http_port, f"{login}/{kind}"), rotation_deg=90, pixel_aspect=1.5) as camera:
        frame = eventually(lambda: (frame := camera.read(1)) and frame.is_fresh and frame)
        assert (frame.image.shape, camera.health().state, camera.lag_s()) == ((480, 240, 3), "ok", 0)


def test_a_snapshot_that_is_slow_to_come_is_stale(http_port):
    with link_to(http_port) as link:
        link.bytes_per_s = len(jpeg(0)) / 1.5
        with opened(http_address(link.port, "basic/snapshot")) as camera:
            assert not eventually(lambda: camera.read(1)).is_fresh


def test_a_wrong_password_path_and_port_each_have_their_own_message(rtsp_port, http_port):
    for address in (rtsp_address(rtsp_port), *(http_address(http_port, f"{x}/stream") for x in ("basic", "digest"))):
        assert "refuses the login" in problem_of(address.replace("s3cr%2Ft", "s3cr3t"))
        assert "refuses the login" in problem_of(address.replace("admin:s3cr%2Ft@", ""))
        assert "no stream at that path" in problem_of(address.replace("/door", "/s3cr") + "s3cr")
    for address in (rtsp_address(free_port()), http_address(free_port(), "s3cr")):
        assert "Connection refused" in problem_of(address)


def test_an_flv_stream_that_goes_on_with_sound_alone_has_stopped(http_port, monkeypatch):
    monkeypatch.setattr("doorface.cameras.network.http.READ_TIMEOUT_S", 2)
    assert "stopped sending" in problem_of(http_address(http_port, "basic/flv-that-leaves-only-sound"))


def test_a_web_page_or_a_redirect_is_refused(http_port):
    assert "not its web page" in problem_of(http_address(http_port, "basic/page"))
    assert "error 302" in problem_of(http_address(http_port, "basic/moved"))


@given(st.integers(1, 5000), st.booleans(), st.sampled_from([b"\r\n", b"\n", b""]))
def test_pictures_come_whole_however_the_stream_is_cut_up(chunk_bytes, has_length, ending):
    pictures = [cv2.imencode(".jpg", numbered(index)[:40, :64])[1].tobytes() for index in range(3)]
    stream = b"".join(
        b"--x\r\n" + b"content-length: %d\r\n" % len(each) * has_length + b"\r\n" + each + ending for each in pictures
    )
    chunks = (stream[start : start + chunk_bytes] for start in range(0, len(stream), chunk_bytes))
    assert [part.jpeg for part in parts(lambda: next(chunks, b""))] == pictures
