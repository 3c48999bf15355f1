"""The video packets of a stream that FFmpeg takes apart, dated by their timestamps."""

import time
from collections.abc import Iterator
from typing import Any

import av
from av import Packet
from av.container import InputContainer

from doorface.cameras.faults import CameraError, Cause, silent
from doorface.cameras.network.connection import READ_TIMEOUT_S, Connection, DatedPacket
from doorface.cameras.network.stream_clock import StreamClock


class ContainerConnection(Connection):
    def __init__(self, name: str, container: InputContainer) -> None:
        self._name, self._container, self._clock = name, container, StreamClock()
        stream = next((each for each in container.streams.video if each.codec_context), None)
        if stream is None:
            self.close()
            raise CameraError(
                Cause.NOT_VIDEO,
                f"the camera {name} offers no video at that path; check the path, and set the camera to H.264 or H.265",
            )
        self.codec, self.extradata = stream.codec_context.name, stream.codec_context.extradata
        self._tick_s = float(stream.time_base or 0)
        self._packets: Iterator[Packet[Any]] = (each for each in container.demux(stream) if each.size)

    def receive(self, is_idle: bool) -> DatedPacket:
        asked_s = time.monotonic()
        try:
            packet = next(self._packets)
        except (av.FFmpegError, StopIteration):
            raise silent(self._name) from None
        arrival_s = time.monotonic()
        # When a read times out, FFmpeg first hands over the frame that it was holding back.
        if arrival_s - asked_s >= READ_TIMEOUT_S:
            raise silent(self._name)
        stamp_s = None if packet.pts is None else packet.pts * self._tick_s
        time_s = self._clock.date(stamp_s, arrival_s, packet.is_keyframe)
        return DatedPacket(packet, time_s, self._clock.is_trusted)

    def close(self) -> None:
        self._container.close()
