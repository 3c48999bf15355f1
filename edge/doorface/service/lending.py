"""Lends the service's frames to `check`, `record` and the console."""

import hashlib
import math
import os
import threading
import time
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from doorface.cameras.camera import Camera, CameraState, FaceSearch, Health
from doorface.cameras.source import Source
from doorface.service.control.channel import Connection, Reply
from doorface.service.control.report import Report
from doorface.vision.model.arrays import Image
from doorface.vision.model.frame import Frame

FRAME_WAIT_S = 0.25
# After the last request, for how long every frame is still decoded.
LOAN_S = 10.0


def source_digest(source: Source) -> str:
    """Tells two addresses apart without showing the password in either."""
    return hashlib.sha256(os.fsencode(source.location)).hexdigest()


class LendingCamera(Camera):
    """A camera whose frames others may see too. It converts and copies nothing while nobody does."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._arrived = threading.Condition()
        self._newest: tuple[Image, float] | None = None
        self._waiting = 0
        self._asked_s = -math.inf

    @property
    def _is_lent(self) -> bool:
        return time.monotonic() - self._asked_s < LOAN_S

    def read(self, timeout_s: float) -> Frame | None:
        if self._is_lent:
            self._camera.set_busy(True)
        frame = self._camera.read(timeout_s)
        if frame and self._waiting:
            with self._arrived:
                self._newest = (frame.image, frame.time_s)
                self._arrived.notify_all()
        return frame

    def lend(self, _request: Mapping[str, Any]) -> Reply:
        """The next frame's pixels, if one comes in time. Is called from another thread than `read`."""
        self._asked_s = time.monotonic()
        with self._arrived:
            self._waiting += 1
            newest = self._newest if self._arrived.wait(FRAME_WAIT_S) else None
            self._waiting -= 1
        if not newest:
            return {"health": self.health(), "frame": None}, b""
        return {"health": self.health(), "frame": [newest[0].shape, newest[1]]}, newest[0].tobytes()

    def health(self) -> Health:
        return self._camera.health()

    def lag_s(self) -> float | None:
        return self._camera.lag_s()

    def set_busy(self, is_busy: bool) -> None:
        self._camera.set_busy(is_busy or self._is_lent)

    def set_face_search(self, finds_face: FaceSearch) -> None:
        self._camera.set_face_search(finds_face)

    def steer(self, face_brightness: float | None) -> None:
        self._camera.steer(face_brightness)

    def hurry(self, is_hurried: bool) -> None:
        self._camera.hurry(is_hurried)

    def stand_by(self, is_on_standby: bool) -> None:
        self._camera.stand_by(is_on_standby and not self._is_lent)

    def child_cpu_s(self) -> float:
        return self._camera.child_cpu_s()

    def close(self) -> None:
        self._camera.close()


class BorrowedCamera(Camera):
    """The running service's camera. `rotation_deg` is applied on top of the service's own."""

    def __init__(self, connection: Connection, is_second: bool = False) -> None:
        self._connection, self._health, self.rotation_deg = connection, Health(CameraState.STARTING), 0
        self._prefix = "second_" if is_second else ""
        self.source_digest: str | None = connection.ask("report")[0].get(f"{self._prefix}source_digest")

    def report(self) -> Report:
        return msgspec.convert(self._connection.ask("report")[0]["report"], Report)

    def read(self, timeout_s: float) -> Frame | None:
        """Waits as long as the service does."""
        reply, pixels = self._connection.ask(f"{self._prefix}frame")
        self._health = msgspec.convert(reply["health"], Health)
        if not reply["frame"]:
            return None
        shape, time_s = reply["frame"]
        return Frame(np.frombuffer(bytearray(pixels), np.uint8).reshape(shape), time_s).rotated(self.rotation_deg)

    def health(self) -> Health:
        return self._health

    def close(self) -> None:
        self._connection.close()
