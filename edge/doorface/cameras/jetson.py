"""A Jetson's CSI camera, through a GStreamer child process, since pip's OpenCV has no GStreamer."""

import os
import select
import signal
import subprocess
import time
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from doorface.cameras.jetson_modes import SensorMode, choose_mode, frame_size, parse_modes
from doorface.cameras.live import Driver
from doorface.cameras.settings import CameraSettings
from doorface.errors import DoorfaceError
from doorface.vision.model.frame import Frame

FLIP_METHODS = {0: 0, 90: 3, 180: 2, 270: 1}
FIRST_FRAME_TIMEOUT_S = 8.0
FRAME_TIMEOUT_S = 5.0
STOP_TIMEOUT_S = 1.5
CLOSE_TIMEOUT_S = 3.0
PIPE_BYTES = 2**20
MAX_OUTPUT_BYTES = 2**16
_ENABLE = (
    "the Jetson finds no such camera; enable its sensor with `sudo /opt/nvidia/jetson-io/jetson-io.py` and reboot,"
    " or switch off and reseat its cable"
)
# What GStreamer or the plugin prints, and what to tell the user.
CAUSES = {
    'no element "nv': "the Jetson's camera plugin is missing; run: sudo apt install nvidia-l4t-gstreamer",
    "No cameras available": _ENABLE,
    "Invalid camera device": _ENABLE,
    "Frame Rate specified is greater": "the Jetson camera cannot go at that rate; lower the setting 'max_fps'",
    "Failed to create CaptureSession": (
        "the Jetson camera is taken; stop the other program that uses it, or run: sudo systemctl restart nvargus-daemon"
    ),
}


class JetsonDriver(Driver):
    def __init__(self, sensor: int, settings: CameraSettings) -> None:
        mode = choose_mode(sensor_modes(sensor), settings)
        width, height = frame_size(mode, settings)
        self._buffer = np.empty((height, width, 4), np.uint8)
        self._gstreamer = GStreamer(video_chain(sensor, mode, settings))
        try:
            self._fill(FIRST_FRAME_TIMEOUT_S)
        except BaseException:
            self.close()
            raise

    def capture(self, face_brightness: float | None) -> Frame:
        self._fill(FRAME_TIMEOUT_S)
        return Frame(cv2.cvtColor(self._buffer, cv2.COLOR_BGRA2BGR), time.monotonic())

    def skip(self) -> None:
        self._fill(FRAME_TIMEOUT_S)

    def child_cpu_s(self) -> float:
        return self._gstreamer.cpu_s()

    def close(self) -> None:
        self._gstreamer.close()

    def _fill(self, timeout_s: float) -> None:
        rest = self._buffer.data.cast("B")
        while rest:
            if not (count := self._gstreamer.read_into(rest, timeout_s)):
                raise _failure(self._gstreamer.stop())
            rest = rest[count:]


@cache
def sensor_modes(sensor: int) -> list[SensorMode]:
    """The plugin lists them as it starts, so this takes one small frame. A CSI sensor changes only at a reboot."""
    chain = [f"nvarguscamerasrc sensor-id={sensor} num-buffers=1", _sensor_caps((640, 480), 10)]
    with closing(GStreamer(chain)) as gstreamer:
        gstreamer.drain(FIRST_FRAME_TIMEOUT_S)
        output = gstreamer.stop()
    if modes := parse_modes(output):
        return modes
    raise _failure(output)


def video_chain(sensor: int, mode: SensorMode, settings: CameraSettings) -> list[str]:
    width, height = frame_size(mode, settings)
    return [
        f"nvarguscamerasrc sensor-id={sensor} sensor-mode={mode.number}",
        _sensor_caps(mode.size, min(round(settings.max_fps), mode.fps)),
        f"nvvidconv flip-method={FLIP_METHODS[settings.rotation_deg]}",
        f"video/x-raw,format=BGRx,width={width},height={height}",
        "queue leaky=downstream max-size-buffers=1",
    ]


def _sensor_caps(size: tuple[int, int], fps: int) -> str:
    return f"video/x-raw(memory:NVMM),width={size[0]},height={size[1]},framerate={fps}/1"


def _failure(output: str) -> DoorfaceError:
    if cause := next((cause for symptom, cause in CAUSES.items() if symptom in output), None):
        return DoorfaceError(cause)
    complaint = next((f" ({line[:300]})" for line in output.splitlines() if "error" in line.lower()), "")
    return DoorfaceError(
        f"the Jetson camera sends no pictures{complaint}; check its cable, and that jetson-io has enabled its sensor,"
        " or restart nvargus-daemon"
    )


class GStreamer:
    """A gst-launch-1.0 process, whose chain of elements ends in a pipe to us."""

    def __init__(self, chain: list[str]) -> None:
        reading, writing = os.pipe()
        with ExitStack() as parts, os.fdopen(writing, "wb"):
            self._pipe = parts.enter_context(os.fdopen(reading, "rb", buffering=0))
            _enlarge(reading)
            # In memory, so that the camera opens on a full disk.
            self._output = os.memfd_create("gstreamer")
            parts.callback(os.close, self._output)
            # Not standard output, where the plugin prints.
            self._child = _launch([*chain, f"fdsink fd={writing} sync=false"], writing, self._output)
            parts.callback(self.stop)
            self._parts = parts.pop_all()

    def read_into(self, buffer: memoryview, timeout_s: float) -> int:
        """Returns 0 if nothing came in time, or the process has ended."""
        return (self._pipe.readinto(buffer) or 0) if select.select([self._pipe], [], [], timeout_s)[0] else 0

    def drain(self, timeout_s: float) -> None:
        """Discards frames until the process ends, or the time is up."""
        scrap, deadline_s = memoryview(bytearray(PIPE_BYTES)), time.monotonic() + timeout_s
        while (left_s := deadline_s - time.monotonic()) > 0 and self.read_into(scrap, left_s):
            pass
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(max(0, deadline_s - time.monotonic()))

    def cpu_s(self) -> float:
        user, system = Path(f"/proc/{self._child.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def stop(self) -> str:
        """Returns what it printed, which the plugin holds back until it exits.

        SIGINT lets it close its Argus session. A kill or a broken pipe can leave nvargus-daemon stuck.
        """
        self._child.send_signal(signal.SIGINT)
        self.drain(STOP_TIMEOUT_S)
        self._child.kill()
        self._child.wait()
        return os.pread(self._output, MAX_OUTPUT_BYTES, 0).decode(errors="replace")

    def close(self) -> None:
        self._parts.close()


def _enlarge(pipe: int) -> None:
    """For fewer, larger reads. The system may set a lower limit."""
    import fcntl  # Not on Windows, where `replay` must work.

    with suppress(OSError):
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)


def _launch(chain: list[str], frames: int, output: int) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            ["gst-launch-1.0", "-q", *" ! ".join(chain).split()],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[frames],
            env=os.environ | {"LC_ALL": "C"},
            # SIGPIPE stays ignored, so that it also closes its session if we are killed.
            restore_signals=False,
            # Ctrl-C must not reach it too, since a second SIGINT kills it.
            start_new_session=True,
        )
    except FileNotFoundError as error:
        raise DoorfaceError("GStreamer is missing; run: sudo apt install gstreamer1.0-tools") from error
