"""A Jetson's CSI camera, through a GStreamer child process, since pip's OpenCV has no GStreamer."""

import os
import select
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import cv2
import numpy as np

from doorface.cameras.live import Driver
from doorface.cameras.settings import CameraSettings
from doorface.errors import DoorfaceError
from doorface.vision.model.frame import Frame

# The IMX219's binned mode, which sees the whole field.
SENSOR_MODE = (1640, 1232)
MAX_WIDTH_PX = 1280
FLIP_METHODS = {0: 0, 90: 3, 180: 2, 270: 1}
FIRST_FRAME_TIMEOUT_S = 10.0
FRAME_TIMEOUT_S = 5.0
STOP_TIMEOUT_S = 2.0
PIPE_BYTES = 2**20


def frame_size(settings: CameraSettings) -> tuple[int, int]:
    width, height = settings.resolution or SENSOR_MODE
    while width > MAX_WIDTH_PX:
        width, height = width // 4 * 2, height // 4 * 2
    return (height, width) if settings.rotation_deg % 180 else (width, height)


def gst_command(sensor: int, settings: CameraSettings, descriptor: int) -> list[str]:
    sensor_width, sensor_height = settings.resolution or SENSOR_MODE
    width, height = frame_size(settings)
    chain = [
        f"nvarguscamerasrc sensor-id={sensor}",
        f"video/x-raw(memory:NVMM),width={sensor_width},height={sensor_height},framerate={round(settings.max_fps)}/1",
        f"nvvidconv flip-method={FLIP_METHODS[settings.rotation_deg]}",
        f"video/x-raw,format=BGRx,width={width},height={height}",
        "queue leaky=downstream max-size-buffers=1",
        # Not standard output, where the plugin prints.
        f"fdsink fd={descriptor} sync=false",
    ]
    return ["gst-launch-1.0", "-q", *" ! ".join(chain).split()]


class JetsonDriver(Driver):
    def __init__(self, sensor: int, settings: CameraSettings) -> None:
        width, height = frame_size(settings)
        self._buffer = np.empty((height, width, 4), np.uint8)
        reading, writing = os.pipe()
        with ExitStack() as parts:
            self._pipe = parts.enter_context(os.fdopen(reading, "rb", buffering=0))
            with os.fdopen(writing, "wb"):
                _enlarge(reading)
                # In memory, so that the camera opens on a full disk.
                self._complaints = os.memfd_create("gstreamer")
                parts.callback(os.close, self._complaints)
                self._child = _launch(gst_command(sensor, settings, writing), writing, self._complaints)
            parts.callback(self._stop_child)
            self._fill(FIRST_FRAME_TIMEOUT_S)
            self._parts = parts.pop_all()

    def capture(self, face_brightness: float | None) -> Frame:
        self._fill(FRAME_TIMEOUT_S)
        return Frame(cv2.cvtColor(self._buffer, cv2.COLOR_BGRA2BGR), time.monotonic())

    def child_cpu_s(self) -> float:
        user, system = Path(f"/proc/{self._child.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def close(self) -> None:
        self._parts.close()

    def _fill(self, timeout_s: float) -> None:
        rest = self._buffer.data.cast("B")
        while rest:
            count = self._pipe.readinto(rest) if select.select([self._pipe], [], [], timeout_s)[0] else 0
            if not count:
                complaint = os.pread(self._complaints, 300, 0).decode(errors="replace").partition("\n")[0]
                raise DoorfaceError(
                    f"the Jetson camera sends no pictures{f' ({complaint})' if complaint else ''};"
                    " check its cable and the setting 'resolution', or restart nvargus-daemon"
                )
            rest = rest[count:]

    def _stop_child(self) -> None:
        # A broken pipe lets it close its Argus session, which a kill can leave taken.
        self._pipe.close()
        try:
            self._child.wait(STOP_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()


def _enlarge(pipe: int) -> None:
    """For fewer, larger reads. The system may set a lower limit."""
    import fcntl  # Not on Windows, where `replay` must work.

    with suppress(OSError):
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)


def _launch(command: list[str], frames: int, complaints: int) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=complaints, pass_fds=[frames]
        )
    except FileNotFoundError as error:
        raise DoorfaceError("GStreamer is missing; run: sudo apt install gstreamer1.0-tools") from error
