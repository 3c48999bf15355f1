"""What RTSP and HTTP cameras have in common."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Protocol

from av import Packet

from doorface.errors import DoorfaceError

OPEN_TIMEOUT_S = 10.0
READ_TIMEOUT_S = 5.0


@dataclass(frozen=True, eq=False)
class DatedPacket:
    packet: "Packet[Any]"
    time_s: float
    """When its picture was taken, on the monotonic clock."""
    is_dated: bool
    """False if the picture may be older than `time_s` says."""

    @property
    def is_key(self) -> bool:
        return self.packet.is_keyframe


class Connection(Protocol):
    """Making one, and `receive`, may block, and raise DoorfaceError with the cause and without the address."""

    codec: str
    extradata: bytes | None = None

    def receive(self, is_idle: bool) -> DatedPacket:
        """The next packet. A camera that has to be asked for each picture is asked less often while `is_idle`."""

    def close(self) -> None: ...


def refusal(name: str, status: int) -> DoorfaceError:
    """For a status code of HTTP or RTSP, which share them."""
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return DoorfaceError(f"the camera {name} refuses the login; check the user name and password in 'source'")
    if status in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND):
        return DoorfaceError(f"the camera {name} has no stream at that path; check the path in 'source'")
    return DoorfaceError(f"the camera {name} answers with error {status}; check its address, and how many watch it")


def unreachable(name: str, error: BaseException) -> DoorfaceError:
    return DoorfaceError(f"cannot open the camera {name} ({_cause(error)}); check that it is on, and its host and port")


def silent(name: str) -> DoorfaceError:
    return DoorfaceError(f"the camera {name} stopped sending; check its cable or network, and power")


def _cause(error: BaseException) -> str:
    """Never the error's whole text, which may repeat the address with its password."""
    return getattr(error, "strerror", None) or type(error).__name__
