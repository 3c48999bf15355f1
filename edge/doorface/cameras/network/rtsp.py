"""An RTSP camera's packets."""

import time
from collections.abc import Iterator
from typing import Any

import av
from av import Packet

from doorface.cameras.network.connection import (
    OPEN_TIMEOUT_S,
    READ_TIMEOUT_S,
    Connection,
    DatedPacket,
    refusal,
    silent,
    unreachable,
)
from doorface.cameras.network.stream_clock import StreamClock
from doorface.cameras.source import Source
from doorface.errors import DoorfaceError

OPTIONS = {
    # UDP would open ports, and smears the picture when a packet is lost.
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    # The description names the codec. Probing further would decode frames, and hold them back meanwhile.
    "probesize": "32",
    "fpsprobesize": "0",
}
_STATUSES = {
    av.HTTPBadRequestError: 400,
    av.HTTPUnauthorizedError: 401,
    av.HTTPForbiddenError: 403,
    av.HTTPNotFoundError: 404,
}


class RtspConnection(Connection):
    def __init__(self, source: Source) -> None:
        self._name, self._clock = source.name, StreamClock()
        try:
            self._container = av.open(
                source.location,
                "r",
                "rtsp",
                container_options=OPTIONS,
                timeout=(OPEN_TIMEOUT_S, READ_TIMEOUT_S),
                metadata_errors="ignore",
            )
        except Exception as error:  # Any of them may repeat the address.
            status = _STATUSES.get(type(error))  # type: ignore[arg-type]
            raise (refusal(self._name, status) if status else unreachable(self._name, error)) from None
        stream = next((each for each in self._container.streams.video if each.codec_context), None)
        if stream is None:
            self.close()
            raise DoorfaceError(f"the camera {self._name} offers no video at that path; check the path in 'source'")
        self.codec, self.extradata = stream.codec_context.name, stream.codec_context.extradata
        self._tick_s = float(stream.time_base or 0)
        self._packets: Iterator[Packet[Any]] = self._container.demux(stream)

    def receive(self, is_idle: bool) -> DatedPacket:
        try:
            packet = next(each for each in self._packets if each.size)
        except (av.FFmpegError, StopIteration):
            raise silent(self._name) from None
        stamp_s = None if packet.pts is None else packet.pts * self._tick_s
        time_s = self._clock.date(stamp_s, time.monotonic(), packet.is_keyframe)
        return DatedPacket(packet, time_s, self._clock.is_trusted)

    def close(self) -> None:
        self._container.close()
