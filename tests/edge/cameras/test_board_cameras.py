"""The Pi's camera against a double, and the Jetson's against real GStreamer with a test source."""

import os
import sys
import time
from contextlib import closing

import numpy as np
import pytest

import picamera_double
from door import eventually
from doorface.cameras.camera import CameraState
from doorface.cameras.exposure import ExposureSteering
from doorface.cameras.jetson import gst_command
from doorface.cameras.opening import open_camera
from doorface.cameras.picamera import PiDriver
from doorface.cameras.settings import CameraSettings
from doorface.cameras.source import Source
from doorface.errors import DoorfaceError
from support import program

BLUE, RED = (200, 30, 30), (30, 30, 200)
# Runs the real gst-launch-1.0, with stand-ins for NVIDIA's two elements. Like them, it chatters on standard output.
LAUNCHER = """#!{python}
import os, sys
stand_ins = {{"nvarguscamerasrc": "videotestsrc is-live=true horizontal-speed=2", "sensor-id=0": "",
             "nvvidconv": "videoscale ! videoconvert", "flip-method=0": ""}}
print("GST_ARGUS: Creating output stream", flush=True)
open({pid_file!r}, "w").write(str(os.getpid()))
words = " ".join(stand_ins.get(word, word.replace("(memory:NVMM)", "")) for word in sys.argv[1:]).split()
os.execv({real!r}, ["gst-launch-1.0", *words])
"""


@pytest.fixture
def scene():
    """Blue on the left, red on the right."""
    return np.hstack([np.full((48, 32, 3), colour, np.uint8) for colour in (BLUE, RED)])


@pytest.mark.parametrize(
    ("model", "resolution", "mode", "size", "small"),
    [
        ("imx219", None, (1640, 1232), (1276, 960), (384, 288)),
        ("imx219", (640, 480), (1640, 1232), (640, 480), (384, 288)),
        ("imx219", (300, 300), (1640, 1232), (300, 224), (300, 224)),
        ("imx708", None, (2304, 1296), (1280, 720), (384, 216)),
    ],
)
def test_a_pi_camera_sees_its_whole_field_in_two_sizes(monkeypatch, scene, model, resolution, mode, size, small):
    board = picamera_double.install(monkeypatch, model, scene)
    with closing(PiDriver(0, CameraSettings(resolution))) as driver:
        *_, capture = (driver.capture(None) for _ in range(10))
        assert board.open.camera_config["sensor"] == {"output_size": mode, "bit_depth": 10}
        assert board.open.controls == {"FrameRate": 15} | ({"AfMode": 2} if model == "imx708" else {})
    assert (capture.size, capture.small.shape[1::-1]) == (size, small)
    for image in (capture.image, capture.small):
        np.testing.assert_allclose([image[0, 0], image[-1, -1]], [BLUE, RED], atol=4)


@pytest.mark.parametrize(
    ("degrees", "top_left", "size"), [(90, BLUE, (480, 640)), (180, RED, (640, 480)), (270, RED, (480, 640))]
)
def test_a_pi_camera_turns_both_streams(monkeypatch, scene, degrees, top_left, size):
    picamera_double.install(monkeypatch, "imx219", scene)
    capture = PiDriver(0, CameraSettings((640, 480), rotation_deg=degrees)).capture(None)
    assert capture.size == size
    np.testing.assert_allclose([capture.image[0, 0], capture.small[0, 0]], [top_left] * 2, atol=4)


def test_noir_tuning_is_in_place_before_libcamera_starts(monkeypatch, scene):
    board = picamera_double.install(monkeypatch, "imx219", scene)
    PiDriver(0, CameraSettings(noir=True))
    assert board.tuning == {"name": "imx219_noir.json"}


def test_a_dark_face_brightens_the_next_frames(monkeypatch, scene):
    picamera_double.install(monkeypatch, "imx219", scene)
    driver = PiDriver(0, CameraSettings())
    assert [driver.capture(level).image[0, 0, 1] for level in (None, 30)] == [30, 60]


@pytest.mark.parametrize(("unaided", "settled"), [(35, (85, 160)), (250, (85, 160)), (120, (120, 120)), (5, (20, 20))])
def test_exposure_settles_on_the_face_and_returns_when_nobody_comes(unaided, settled):
    steering, levels = ExposureSteering(), []
    for tick in range(100):
        if tick % 10 == 0:
            levels.append(min(255, unaided * 2**steering.stops) + tick * 1e-9)
        steering.update(levels[-1], tick / 10)
    assert all(settled[0] <= round(level) <= settled[1] for level in levels[3:])
    kept = steering.stops
    steering.update(None, 20)
    assert steering.stops == kept
    steering.update(None, 60)
    assert steering.stops == 0


def test_a_pi_camera_that_is_absent_or_loose_is_reported_and_comes_back(monkeypatch, scene):
    board = picamera_double.install(monkeypatch, "imx219", scene // 10)
    board.is_present, board.is_loose = False, True
    with closing(open_camera(Source.parse("picamera"), CameraSettings((64, 64)))) as camera:
        eventually(lambda: camera.health().state is CameraState.ABSENT)
        board.is_present = True
        eventually(lambda: "ribbon cable" in camera.health().problem)
        board.is_loose = False
        eventually(lambda: camera.read(1))
        assert camera.health().state is CameraState.OK
    eventually(lambda: not board.open)


def test_without_picamera2_the_remedy_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(DoorfaceError, match=r"scripts/install\.sh"):
        open_camera(Source.parse("picamera"), CameraSettings())


def test_the_jetson_chain_turns_and_scales_in_hardware():
    assert " ".join(gst_command(1, CameraSettings(rotation_deg=90), 7)) == (
        "gst-launch-1.0 -q nvarguscamerasrc sensor-id=1"
        " ! video/x-raw(memory:NVMM),width=1640,height=1232,framerate=15/1"
        " ! nvvidconv flip-method=3 ! video/x-raw,format=BGRx,width=616,height=820"
        " ! queue leaky=downstream max-size-buffers=1 ! fdsink fd=7 sync=false"
    )


def test_a_jetson_camera_gives_whole_frames_and_outlives_its_child(monkeypatch, tmp_path):
    launcher, pid_file = tmp_path / "gst-launch-1.0", tmp_path / "pid"
    launcher.write_text(LAUNCHER.format(python=sys.executable, pid_file=str(pid_file), real=program("gst-launch-1.0")))
    launcher.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with closing(open_camera(Source.parse("jetson"), CameraSettings((322, 242)))) as camera:
        for _ in ("started", "killed"):
            eventually(lambda: camera.read(1))
            time.sleep(0.5)
            asked_s, capture = time.monotonic(), eventually(lambda: camera.read(1))
            assert capture.size == (322, 242) and asked_s - capture.time_s < 0.45
            # The test card's bars are upright only if every row starts where it should.
            assert (capture.image[0] == capture.image[100]).all() and len(np.unique(capture.image[0], axis=0)) >= 7
            eventually(camera.child_cpu_s)
            os.kill(int(pid_file.read_text()), 9)
            eventually(lambda: camera.health().is_faulty)
            camera.read(0)
        eventually(lambda: camera.read(1))
    eventually(lambda: not os.path.exists(f"/proc/{pid_file.read_text()}"))  # noqa: PTH110


def test_a_jetson_without_its_plugin_repeats_gstreamers_complaint():
    program("gst-launch-1.0")
    with closing(open_camera(Source.parse("jetson"), CameraSettings())) as camera:
        eventually(lambda: camera.health().state is CameraState.ABSENT)
        assert "nvarguscamerasrc" in camera.health().problem
