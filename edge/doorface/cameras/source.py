"""The choice of a camera from a source's name."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from pathlib import Path

from doorface.address import Address
from doorface.cameras.camera import Camera, CameraSettings
from doorface.cameras.jetson import JetsonDriver
from doorface.cameras.live import LiveCamera
from doorface.cameras.opencv import open_rtsp, open_v4l2
from doorface.cameras.paced_file import PacedFile
from doorface.cameras.picamera import PiDriver, require_picamera2
from doorface.errors import DoorfaceError


class Kind(Enum):
    PICAMERA = auto()
    JETSON = auto()
    V4L2 = auto()
    RTSP = auto()
    FILE = auto()


@dataclass(frozen=True)
class Source:
    kind: Kind
    name: str
    """Fit for a log: an address is cut to its host and port, since some cameras take their password in the path."""
    location: str = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> "Source":
        if board := re.fullmatch(r"(picamera|jetson)(?::([0-9]))?", text.lower()):
            return cls(Kind[board[1].upper()], board[0], board[2] or "0")
        # Loosely, so that a mistyped address is not taken for a file and repeated with its password.
        if re.search(r"://|^\s*rtsps?\b[:/]|:.*@", text, re.IGNORECASE) and not Path(text).is_file():
            address = Address.parse(text, {"rtsp": 554, "rtsps": 322}, "the camera's address", has_path=True)
            return cls(Kind.RTSP, f"{address.scheme}://{address}", address.scheme + text[len(address.scheme) :])
        if text.startswith(("/dev/video", "/dev/v4l/")) or _is_device(Path(text)):
            return cls(Kind.V4L2, text, text)
        return cls(Kind.FILE, text, text)

    def open(self, settings: CameraSettings) -> Camera:
        """A camera that is not there yet is waited for. A file is not."""
        if self.kind is Kind.FILE and not Path(self.location).exists():
            raise DoorfaceError(
                f"there is no video {self.name}; other sources are picamera, jetson, /dev/video0 and rtsp://HOST/PATH"
            )
        if self.kind is Kind.FILE:
            return PacedFile(Path(self.location), settings.rotation_deg)
        if self.kind is Kind.PICAMERA:
            require_picamera2()
            return LiveCamera(partial(PiDriver, int(self.location), settings), needs_new_process=True)
        if self.kind is Kind.JETSON:
            return LiveCamera(partial(JetsonDriver, int(self.location), settings))
        if self.kind is Kind.RTSP:
            return LiveCamera(partial(open_rtsp, self.location, self.name, settings))
        return LiveCamera(partial(open_v4l2, self.location, settings))


def _is_device(path: Path) -> bool:
    """A name that a udev rule gives is missing while its camera is unplugged."""
    return path.is_char_device() or (path.parent == Path("/dev") and not path.exists())
