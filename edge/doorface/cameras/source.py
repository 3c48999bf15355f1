"""The choice of a camera from a source's name."""

import os
import re
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from doorface.files.address import Address

DEFAULT_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}


class Kind(Enum):
    PICAMERA = auto()
    JETSON = auto()
    V4L2 = auto()
    RTSP = auto()
    HTTP = auto()
    FILE = auto()


@dataclass(frozen=True)
class Source:
    kind: Kind
    name: str
    """Fit for a log: an address is cut to its host and port, since some cameras take their password in the path."""
    location: str = field(repr=False)

    @property
    def device(self) -> tuple[Kind, str]:
        """Is equal for two names of one camera on this machine."""
        return self.kind, os.path.realpath(self.location) if self.kind is Kind.V4L2 else self.location

    @classmethod
    def parse(cls, text: str) -> "Source":
        if board := re.fullmatch(r"(picamera|jetson)(?::([0-9]))?", text.lower()):
            return cls(Kind[board[1].upper()], board[0], board[2] or "0")
        # Loosely, so that a mistyped address is not taken for a file and repeated with its password.
        if re.search(r"://|^\s*(rtsp|http)s?\b[:/]|:.*@", text, re.IGNORECASE) and not Path(text).is_file():
            address = Address.parse(text, DEFAULT_PORTS, "the camera's address", has_path=True)
            kind = Kind.RTSP if address.scheme.startswith("rtsp") else Kind.HTTP
            return cls(kind, f"{address.scheme}://{address}", address.scheme + text[len(address.scheme) :])
        if text.startswith(("/dev/video", "/dev/v4l/")) or _is_device(Path(text)):
            return cls(Kind.V4L2, text, text)
        return cls(Kind.FILE, text, text)


def _is_device(path: Path) -> bool:
    """Whether a path names a camera. It need not exist: a udev name is missing while the camera is unplugged."""
    return path.is_char_device() or (path.parent == Path("/dev") and not path.exists())
