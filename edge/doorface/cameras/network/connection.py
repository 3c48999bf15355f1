"""What RTSP and HTTP cameras have in common."""

from dataclasses import dataclass
from typing import Any, Protocol

from av import Packet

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
    """Making one, and `receive`, may block, and raise CameraError with the cause and without the address."""

    codec: str
    extradata: bytes | None = None

    def receive(self, is_idle: bool) -> DatedPacket:
        """The next packet. A camera that has to be asked for each picture is asked less often while `is_idle`."""

    def close(self) -> None: ...
