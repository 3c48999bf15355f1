"""What the daemon needs from a camera, and the choice of one from a source's name."""

from pathlib import Path
from typing import Protocol

from doorface.cameras.paced_file import PacedFile
from doorface.cameras.v4l2 import V4L2Camera
from doorface.cameras.video_file import Frame
from doorface.errors import DoorfaceError


class Camera(Protocol):
    def read(self, timeout_s: float) -> Frame | None:
        """The newest frame not yet read, or None if none came in time. Raises EOFError when a file is over."""

    def close(self) -> None: ...


def open_camera(source: str) -> Camera:
    if source in ("picamera", "jetson") or "://" in source:
        # The source is not repeated, since an address may hold a password.
        raise DoorfaceError("this version reads only a V4L2 device, such as /dev/video0, or a video file")
    if source.startswith(("/dev/video", "/dev/v4l/")) or Path(source).is_char_device():
        return V4L2Camera(source)
    return PacedFile(Path(source))
