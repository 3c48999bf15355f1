"""What the daemon needs from a camera."""

from dataclasses import dataclass
from enum import Enum
from typing import Protocol

from doorface.vision.model.frame import Frame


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
    def read(self, timeout_s: float) -> Frame | None:
        """The newest frame not yet read, or None if none came in time. Raises EOFError when a file is over."""

    def health(self) -> Health:
        return HEALTHY

    def lag_s(self) -> float | None:
        """How old the newest frame was when it was read, if the camera can tell."""
        return None

    def set_busy(self, is_busy: bool) -> None:
        """Tells a camera that can save work while nothing happens whether there is motion or a face."""
        return

    def steer(self, face_brightness: float | None) -> None:
        """Tells a camera that can set its exposure how bright the nearest face is, from 0 to 255."""
        return

    def child_cpu_s(self) -> float:
        """CPU time that another process has spent on our behalf."""
        return 0.0

    def close(self) -> None: ...
