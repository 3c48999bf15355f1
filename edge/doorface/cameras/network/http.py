"""An HTTP camera's video: an MJPEG or FLV stream, or a snapshot address that is asked again and again."""

import time
from contextlib import ExitStack, closing

import av
from av import Packet

from doorface.cameras.faults import CameraError, Cause, silent
from doorface.cameras.network.arrival_clock import ArrivalClock
from doorface.cameras.network.connection import READ_TIMEOUT_S, Connection, DatedPacket
from doorface.cameras.network.container import ContainerConnection
from doorface.cameras.network.http_client import Answer, Client
from doorface.cameras.network.multipart import JPEG_START, MAX_PICTURE_BYTES, parts
from doorface.cameras.network.stream_clock import StreamClock
from doorface.cameras.source import Source

IDLE_SNAPSHOT_INTERVAL_S = 0.5
CHUNK_BYTES = 2**18
FLV_START = b"FLV"
# FLV does not list its tracks. FFmpeg would otherwise wait up to 90 s for sound that is announced and never sent.
FLV_OPTIONS = {"analyzeduration": "500000", "fpsprobesize": "0"}


def open_http(source: Source, max_fps: float) -> Connection:
    """Opens an MJPEG, FLV or snapshot address. The camera's first answer tells which it is."""
    client, asked_s = Client(source), time.monotonic()
    with ExitStack() as stack:
        answer = stack.enter_context(closing(client.get()))
        connection: Connection
        if answer.is_multipart:
            connection = MjpegConnection(source.name, answer)
        elif (start := answer.read(len(FLV_START))) == FLV_START:
            connection = FlvConnection(source.name, answer)
        else:
            return SnapshotConnection(client, max_fps, _snapshot(source.name, start, answer, asked_s))
        stack.pop_all()
        return connection


class SnapshotConnection(Connection):
    codec = "mjpeg"

    def __init__(self, client: Client, max_fps: float, first: DatedPacket) -> None:
        self._client, self._interval_s = client, 1 / max_fps
        self._first: DatedPacket | None = first
        self._asked_s = first.time_s

    def receive(self, is_idle: bool) -> DatedPacket:
        if first := self._first:
            self._first = None
            return first
        interval_s = max(self._interval_s, IDLE_SNAPSHOT_INTERVAL_S if is_idle else 0)
        time.sleep(max(0.0, self._asked_s + interval_s - time.monotonic()))
        self._asked_s = time.monotonic()
        with closing(self._client.get()) as answer:
            return _snapshot(self._client.name, answer.read(len(JPEG_START)), answer, self._asked_s)

    def close(self) -> None:
        """Does nothing, since each request has closed its own connection."""


class MjpegConnection(Connection):
    codec = "mjpeg"

    def __init__(self, name: str, answer: Answer) -> None:
        self._name, self._answer = name, answer
        self._parts = parts(lambda: answer.read_some(CHUNK_BYTES))
        self._stream_clock, self._arrival_clock = StreamClock(), ArrivalClock()

    def receive(self, is_idle: bool) -> DatedPacket:
        try:
            part = next(self._parts)
        except StopIteration:
            raise silent(self._name) from None
        except ValueError:
            raise _not_video(self._name) from None
        packet = _key_packet(part.jpeg)
        if not part.stamp_s:
            return DatedPacket(packet, self._arrival_clock.date(part), self._arrival_clock.is_trusted)
        time_s = self._stream_clock.date(part.stamp_s, part.began_s, is_key=True)
        return DatedPacket(packet, time_s, self._stream_clock.is_trusted)

    def close(self) -> None:
        self._answer.close()


class FlvConnection(ContainerConnection):
    """FFmpeg reads from this object, and not from the address, so that the client's rules for logins hold."""

    def __init__(self, name: str, answer: Answer) -> None:
        self._answer, self._unread = answer, FLV_START
        self._deadline_s = time.monotonic() + READ_TIMEOUT_S
        try:
            container = av.open(self, "r", "flv", container_options=FLV_OPTIONS, metadata_errors="ignore")
        except av.FFmpegError:
            raise silent(name) from None
        super().__init__(name, container)

    def read(self, count: int) -> bytes:
        """Ends the stream if only sound has come for too long."""
        unread, self._unread = self._unread, b""
        return unread or (self._answer.read_some(count) if time.monotonic() < self._deadline_s else b"")

    def receive(self, is_idle: bool) -> DatedPacket:
        self._deadline_s = time.monotonic() + READ_TIMEOUT_S
        return super().receive(is_idle)

    def close(self) -> None:
        super().close()
        self._answer.close()


def _snapshot(name: str, start: bytes, rest: Answer, asked_s: float) -> DatedPacket:
    """Fetches one picture, and dates it by the request, so that a slow answer counts towards its age."""
    jpeg = start + rest.read(MAX_PICTURE_BYTES) if start == JPEG_START else b""
    if not 0 < len(jpeg) <= MAX_PICTURE_BYTES:
        raise _not_video(name)
    return DatedPacket(_key_packet(jpeg), asked_s, True)


def _key_packet(jpeg: bytes) -> Packet:  # type: ignore[type-arg]
    # Allocated by FFmpeg, whose decoders read a little beyond the end.
    packet: Packet = Packet(len(jpeg))  # type: ignore[type-arg]
    packet.update(jpeg)
    packet.is_keyframe = True
    return packet


def _not_video(name: str) -> CameraError:
    return CameraError(
        Cause.NOT_VIDEO,
        f"the camera {name} sends neither FLV nor JPEG pictures of up to {MAX_PICTURE_BYTES // 2**20} MB at that path;"
        " give its RTSP, FLV, MJPEG or snapshot address, not its web page, and check any password in the path",
    )
