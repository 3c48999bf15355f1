"""A USB or other V4L2 camera."""

import threading
import time
from collections.abc import Callable

import cv2

from doorface.cameras.video_file import Frame
from doorface.errors import DoorfaceError

WIDTH, HEIGHT = 640, 480
REOPEN_INTERVAL_S = 1.0
# A read can hang in the driver, and must not hold up the exit.
CLOSE_TIMEOUT_S = 0.5


def _open_device(device: str) -> cv2.VideoCapture:
    capture = cv2.VideoCapture(device, cv2.CAP_V4L2)
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, WIDTH)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, HEIGHT)
    return capture


class V4L2Camera:
    """A thread drains the driver's queue, which would otherwise hand a slow reader old frames."""

    def __init__(self, device: str, open_device: Callable[[str], cv2.VideoCapture] = _open_device) -> None:
        self._device, self._open_device = device, open_device
        capture = open_device(device)
        if not capture.isOpened():
            raise DoorfaceError(
                f"cannot open the camera {device}: check that it is plugged in and not in use,"
                " and that this user is in the group 'video'"
            )
        self._newest: Frame | None = None
        self._arrived = threading.Condition()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._drain, args=(capture,), name="camera", daemon=True)
        self._thread.start()

    def read(self, timeout_s: float) -> Frame | None:
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest, timeout_s)
            frame, self._newest = self._newest, None
        return frame

    def close(self) -> None:
        self._closing.set()
        self._thread.join(CLOSE_TIMEOUT_S)

    def _drain(self, capture: cv2.VideoCapture) -> None:
        while not self._closing.is_set():
            captured, image = capture.read()
            if captured:
                with self._arrived:
                    self._newest = Frame(image, time.monotonic())
                    self._arrived.notify()
                continue
            capture.release()
            if not self._closing.wait(REOPEN_INTERVAL_S):
                capture = self._open_device(self._device)
        capture.release()
