"""The Pi's camera against a double, and the Jetson's against real GStreamer with stand-ins for NVIDIA's elements."""

import os
import subprocess
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

import picamera_double
from door import eventually
from doorface.cameras import jetson
from doorface.cameras.camera import CameraState
from doorface.cameras.exposure import ExposureSteering
from doorface.cameras.jetson import JetsonDriver, sensor_modes, video_chain
from doorface.cameras.jetson_modes import choose_mode, parse_modes
from doorface.cameras.opening import open_camera
from doorface.cameras.picamera import PiDriver
from doorface.cameras.settings import CameraSettings
from doorface.cameras.source import Source
from doorface.errors import DoorfaceError
from support import program

BLUE, RED = (200, 30, 30), (30, 30, 200)
IMX219 = [(3280, 2464, 21), (3280, 1848, 28.000001), (1920, 1080, 29.999999), (1640, 1232, 29.999999), (1280, 720, 60)]
IMX477 = [(3840, 2160, 29.999999), (1920, 1080, 59.999999)]
IMX708 = [(4608, 2592, 14)]
# Like the plugin, it prints on standard output, and refuses a rate above its mode's. Without -q, gst-launch-1.0
# tells whether it took the pipeline down.
LAUNCHER = r"""#!/bin/sh
# Python ignores SIGPIPE as it starts, so the shell notes what was inherited.
IGNORED=$(sed -n 's/SigIgn://p' /proc/$$/status) exec {python} - "$@" <<'END'
import os, re, signal, sys
if not int(os.environ["IGNORED"], 16) >> (signal.SIGPIPE - 1) & 1:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
line = " ".join(sys.argv[2:])
print({printed!r}, flush=True)
mode, fps = re.search(r"sensor-mode=(\d)", line), int(re.search(r"framerate=(\d+)", line)[1])
if not {rates}:
    sys.exit(1)
if mode and fps > round({rates}[int(mode[1])]):
    print("ARGUS_ERROR: Error generated. gstnvarguscamerasrc.cpp, execute: 903 Frame Rate specified is greater than")
    sys.exit(1)
open({folder!r} + "/pid", "w").write(str(os.getpid()))
os.dup2(os.open({folder!r} + "/log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
line = re.sub(r"sensor-\w+=\d|flip-method=\d|\(memory:NVMM\)", "", line)
line = line.replace("nvarguscamerasrc", "videotestsrc is-live=true horizontal-speed=2")
os.execv({real!r}, ["gst-launch-1.0", *line.replace("nvvidconv", "videoscale ! videoconvert").split()])
END
"""
TAKEN_DOWN = "Freeing pipeline"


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
        assert board.open[0].camera_config["sensor"] == {"output_size": mode, "bit_depth": 10}
        assert board.open[0].controls == {"FrameRate": 15, "AeExposureMode": 1} | (
            {"AfMode": 2} if model == "imx708" else {}
        )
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
    board.is_present, board.loose = False, {0}
    with closing(open_camera(Source.parse("picamera"), CameraSettings((64, 64)))) as camera:
        eventually(lambda: camera.health().state is CameraState.ABSENT)
        board.is_present = True
        eventually(lambda: "ribbon cable" in camera.health().problem)
        board.loose.clear()
        eventually(lambda: camera.read(1))
        assert camera.health().state is CameraState.OK
    eventually(lambda: not board.open)


def test_without_picamera2_the_remedy_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(DoorfaceError, match=r"scripts/install\.sh"):
        open_camera(Source.parse("picamera"), CameraSettings())


def test_a_lone_camera_on_the_second_port_is_not_picamera_1(monkeypatch, scene):
    picamera_double.install(monkeypatch, "imx219", scene)
    with pytest.raises(DoorfaceError, match=r"finds 1 camera.*not ports"):
        PiDriver(1, CameraSettings())


def listing(modes):
    lines = (f"GST_ARGUS: {w} x {h} FR = {fps:f} fps Duration = {1e9 // fps:.0f} ; Analog Gain" for w, h, fps in modes)
    return "\n".join(["GST_ARGUS: Available Sensor modes :", *lines])


@pytest.fixture
def argus(monkeypatch, tmp_path):
    real, launcher = program("gst-launch-1.0"), tmp_path / "gst-launch-1.0"

    def attach(printed, rates):
        fields = {"python": sys.executable, "real": real, "folder": str(tmp_path), "printed": printed, "rates": rates}
        launcher.write_text(LAUNCHER.format(**fields))
        launcher.chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    # For a loaded machine.
    monkeypatch.setattr(jetson, "STOP_TIMEOUT_S", 20)
    monkeypatch.setattr(jetson, "FIRST_FRAME_TIMEOUT_S", 60)
    sensor_modes.cache_clear()
    yield SimpleNamespace(attach=attach, pid=tmp_path / "pid", log=tmp_path / "log")
    sensor_modes.cache_clear()


@pytest.mark.parametrize(
    ("sensor", "settings", "mode", "asked", "picture"),
    [
        (IMX219, {}, 3, "width=1640,height=1232,framerate=15/1", "width=820,height=616"),
        (IMX219, {"max_fps": 60}, 3, "width=1640,height=1232,framerate=30/1", "width=820,height=616"),
        (IMX219, {"resolution": (1280, 720)}, 4, "width=1280,height=720,framerate=15/1", "width=1280,height=720"),
        (IMX219, {"resolution": (640, 640)}, 3, "width=1640,height=1232,framerate=15/1", "width=640,height=480"),
        (IMX477, {}, 1, "width=1920,height=1080,framerate=15/1", "width=960,height=540"),
        (IMX708, {}, 0, "width=4608,height=2592,framerate=14/1", "width=1152,height=648"),
        (IMX708, {"rotation_deg": 90}, 0, "width=4608,height=2592,framerate=14/1", "width=648,height=1152"),
    ],
)
def test_each_sensor_gives_its_whole_field_in_its_own_shape_at_a_rate_that_it_has(
    sensor, settings, mode, asked, picture
):
    settings = CameraSettings(**settings)
    assert video_chain(1, choose_mode(parse_modes(listing(sensor)), settings), settings)[:4] == [
        f"nvarguscamerasrc sensor-id=1 sensor-mode={mode}",
        f"video/x-raw(memory:NVMM),{asked}",
        f"nvvidconv flip-method={3 if settings.rotation_deg else 0}",
        f"video/x-raw,format=BGRx,{picture}",
    ]


def test_a_slow_sensor_gives_whole_frames_and_outlives_its_child(argus):
    argus.attach(listing([(322, 242, 14)]), [14])
    with closing(open_camera(Source.parse("jetson"), CameraSettings())) as camera:
        for _ in ("started", "killed"):
            eventually(lambda: camera.read(1))
            time.sleep(0.5)
            asked_s, frame = time.monotonic(), eventually(lambda: camera.read(1))
            assert frame.size == (322, 242) and asked_s - frame.time_s < 0.45
            # The test card's bars are upright only if every row starts where it should.
            assert (frame.image[0] == frame.image[100]).all() and len(np.unique(frame.image[0], axis=0)) >= 7
            eventually(camera.child_cpu_s)
            os.kill(int(argus.pid.read_text()), 9)
            eventually(lambda: camera.health().is_faulty)
            camera.read(0)
        eventually(lambda: camera.read(1))
    eventually(lambda: not os.path.exists(f"/proc/{argus.pid.read_text()}"))  # noqa: PTH110


def test_gstreamer_takes_its_pipeline_down_though_its_pipe_is_full(argus):
    argus.attach(listing([(800, 600, 30)]), [30])
    with closing(JetsonDriver(0, CameraSettings())):
        time.sleep(0.3)
    assert "Interrupt" in argus.log.read_text() and TAKEN_DOWN in argus.log.read_text()


def test_gstreamer_takes_its_pipeline_down_when_the_door_is_killed(argus):
    argus.attach(listing([(322, 242, 30)]), [30])
    code = "import os; from doorface.cameras.jetson import *; camera = JetsonDriver(0, CameraSettings()); os._exit(0)"
    subprocess.run([sys.executable, "-c", code], check=True)
    eventually(lambda: TAKEN_DOWN in argus.log.read_text())


@pytest.mark.parametrize(
    ("printed", "rates", "remedy"),
    [
        ("Error generated. gstnvarguscamerasrc.cpp, execute:751 No cameras available", [], "jetson-io.py"),
        ("Error generated. gstnvarguscamerasrc.cpp, execute:751 Something new", [], "Something new.*jetson-io"),
        (listing([(322, 242, 30)]), [10], "lower the setting 'max_fps'"),
    ],
)
def test_a_camera_that_does_not_start_names_the_remedy(argus, printed, rates, remedy):
    argus.attach(printed, rates)
    with pytest.raises(DoorfaceError, match=remedy):
        JetsonDriver(0, CameraSettings())


def test_without_the_plugin_its_package_is_named(argus):
    with pytest.raises(DoorfaceError, match="apt install nvidia-l4t-gstreamer"):
        JetsonDriver(0, CameraSettings())
