"""Lends the service's frames to `check` and `record`, since a camera opens only once.

Over a Unix socket that only the service's user and root may open. Each byte from the borrower asks for one frame,
and is answered with a line of JSON and then the pixels, if a frame came in time.
"""

import json
import logging
import socket
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from doorface.cameras.camera import Camera, CameraState, Health
from doorface.errors import DoorfaceError
from doorface.vision.model.events import Person
from doorface.vision.model.frame import Frame

SERVICE_RUNTIME_DIR = Path("/run/doorface")
SOCKET = "camera.sock"
FRAME_WAIT_S = 0.25
ANSWER_TIMEOUT_S = 10.0

log = logging.getLogger(__name__)


class LendingCamera(Camera):
    """A camera whose frames others may see too. It copies nothing while nobody does."""

    def __init__(self, camera: Camera, folder: Path, source_name: str) -> None:
        self._camera, self._path, self._source_name = camera, folder / SOCKET, source_name
        self._arrived = threading.Condition()
        self._newest: Frame | None = None
        self._status: object = {}
        self._listener = socket.socket(socket.AF_UNIX)
        try:
            self._path.unlink(missing_ok=True)
            self._listener.bind(str(self._path))
            self._path.chmod(0o600)
            self._listener.listen()
        except OSError as error:
            log.warning("`check` and `record` cannot share the camera, since %s cannot be made: %s", self._path, error)
        else:
            threading.Thread(target=self._accept, name="lender", daemon=True).start()

    def read(self, timeout_s: float) -> Frame | None:
        if capture := self._camera.read(timeout_s):
            with self._arrived:
                self._newest = capture
                self._arrived.notify_all()
        return capture

    def take_status(self, status: object, _people: Sequence[Person] | None) -> None:
        self._status = status

    def health(self) -> Health:
        return self._camera.health()

    def lag_s(self) -> float | None:
        return self._camera.lag_s()

    def set_busy(self, is_busy: bool) -> None:
        self._camera.set_busy(is_busy)

    def steer(self, face_brightness: float | None) -> None:
        self._camera.steer(face_brightness)

    def child_cpu_s(self) -> float:
        return self._camera.child_cpu_s()

    def close(self) -> None:
        with suppress(OSError):
            self._path.unlink()
        self._listener.close()
        self._camera.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        sent = self._newest
        with suppress(OSError), connection:
            while connection.recv(1):
                capture = self._newer_than(sent)
                health = self.health()
                header = {
                    "source": self._source_name,
                    "health": [health.state.value, health.problem],
                    "status": msgspec.to_builtins(self._status),
                    "frame": capture and [capture.image.shape, capture.time_s],
                }
                connection.sendall(f"{json.dumps(header)}\n".encode())
                if capture:
                    connection.sendall(np.ascontiguousarray(capture.image).data)
                    sent = capture

    def _newer_than(self, sent: Frame | None) -> Frame | None:
        with self._arrived:
            return self._newest if self._arrived.wait_for(lambda: self._newest is not sent, FRAME_WAIT_S) else None


class BorrowedCamera(Camera):
    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._answers = connection, connection.makefile("rb")
        self._header: dict[str, Any] = {}
        self.read(0)

    @classmethod
    def connect(cls, folder: Path) -> "BorrowedCamera | None":
        """None if no service is running."""
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(ANSWER_TIMEOUT_S)
        try:
            connection.connect(str(folder / SOCKET))
        except OSError as error:
            connection.close()
            if isinstance(error, PermissionError):
                raise DoorfaceError("the service holds the camera; try again with sudo") from error
            return None
        return cls(connection)

    @property
    def source_name(self) -> str:
        return str(self._header["source"])

    @property
    def service_status(self) -> Mapping[str, Any]:
        return dict(self._header["status"])

    def read(self, timeout_s: float) -> Frame | None:
        """Waits as long as the service does."""
        try:
            self._connection.sendall(b"?")
            self._header = json.loads(self._answers.readline())
            if not self._header["frame"]:
                return None
            shape, time_s = self._header["frame"]
            pixels = bytearray(self._answers.read(int(np.prod(shape))))
            return Frame(np.frombuffer(pixels, np.uint8).reshape(shape), time_s)
        except (OSError, ValueError) as error:
            raise DoorfaceError("the service stopped answering; see `journalctl -u doorface`") from error

    def health(self) -> Health:
        state, problem = self._header["health"]
        return Health(CameraState(state), problem)

    def close(self) -> None:
        self._answers.close()
        self._connection.close()
