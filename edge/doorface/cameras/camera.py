"""What the daemon needs from a camera."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Protocol

from doorface.cameras.faults import Cause
from doorface.vision.model.frame import Frame

FaceSearch = Callable[[Frame], bool]
"""Tells whether a frame shows a face that is worth following."""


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
    cause: Cause | None = None
    advice: str | None = None
    """A setting of the camera that costs CPU, and what to change it to."""

    @property
    def is_faulty(self) -> bool:
        return self.state not in (CameraState.STARTING, CameraState.OK)


HEALTHY = Health(CameraState.OK)


class Camera(Protocol):
    def read(self, timeout_s: float) -> Frame | None:
        """The next frame, skipping any backlog, or None if none came in time. Raises EOFError when a file is over."""

    def health(self) -> Health:
        return HEALTHY

    def lag_s(self) -> float | None:
        """How late the frames are, in whole seconds: 0 while they are fresh, and None if their age is unknown."""
        return None

    def set_busy(self, is_busy: bool) -> None:
        """Says whether every frame is wanted, as it is at first. If not, a camera may skip those without a change."""
        return

    def set_face_search(self, finds_face: FaceSearch) -> None:
        """Gives a camera that skips frames a way to tell when it must not. `read` calls it, in the caller's thread."""
        return

    def steer(self, face_brightness: float | None) -> None:
        """Tells a camera that can set its exposure how bright the nearest face is, from 0 to 255."""
        return

    def hurry(self, is_hurried: bool) -> None:
        """Says whether frames beyond `max_fps` are wanted too, as they are while a resident walks up."""
        return

    def stand_by(self, is_on_standby: bool) -> None:
        """Says that no frame is wanted for now. The camera stays open, to give frames again at once."""
        return

    def child_cpu_s(self) -> float:
        """CPU time that another process has spent on our behalf."""
        return 0.0

    def close(self) -> None: ...
