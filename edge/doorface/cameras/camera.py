"""What the daemon needs from a camera."""

from dataclasses import dataclass
from enum import Enum
from typing import Protocol

import cv2

from doorface.arrays import Image

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(frozen=True)
class CameraSettings:
    resolution: tuple[int, int] | None = None
    """Width and height before rotation. Each kind of camera has its own default."""
    max_fps: float = 15
    rotation_deg: int = 0
    """Clockwise."""
    noir: bool = False


@dataclass(frozen=True, eq=False)
class Capture:
    image: Image
    time_s: float
    """On the monotonic clock."""
    small: Image | None = None
    """The same picture at a lower resolution, where the camera makes one for nothing."""

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]

    def rotated(self, degrees: int) -> "Capture":
        if not degrees:
            return self
        small = None if self.small is None else cv2.rotate(self.small, _TURNS[degrees])
        return Capture(cv2.rotate(self.image, _TURNS[degrees]), self.time_s, small)


class CameraState(str, Enum):
    STARTING = "starting"
    OK = "ok"
    ABSENT = "absent"
    NO_FRAMES = "no_frames"
    FROZEN = "frozen"


@dataclass(frozen=True)
class Health:
    state: CameraState
    problem: str | None = None
    """The cause and how to mend it. It never holds a password."""

    @property
    def is_faulty(self) -> bool:
        return self.state not in (CameraState.STARTING, CameraState.OK)


HEALTHY = Health(CameraState.OK)


class Camera(Protocol):
    def read(self, timeout_s: float) -> Capture | None:
        """The newest frame not yet read, or None if none came in time. Raises EOFError when a file is over."""

    def health(self) -> Health:
        return HEALTHY

    def steer(self, face_brightness: float | None) -> None:
        """Tells a camera that can set its exposure how bright the nearest face is, from 0 to 255."""
        return

    def child_cpu_s(self) -> float:
        """CPU time that another process has spent on our behalf."""
        return 0.0

    def close(self) -> None: ...
