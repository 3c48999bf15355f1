"""An HTTP camera's pictures: an MJPEG stream, or a snapshot address that is asked again and again."""

import ssl
import time
from http.client import HTTPException, HTTPResponse
from urllib import request
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit

from av import Packet

from doorface.cameras.network.arrival_clock import ArrivalClock
from doorface.cameras.network.connection import READ_TIMEOUT_S, Connection, DatedPacket, refusal, silent, unreachable
from doorface.cameras.network.multipart import JPEG_START, MAX_PICTURE_BYTES, parts
from doorface.cameras.network.stream_clock import StreamClock
from doorface.cameras.source import Source
from doorface.errors import DoorfaceError

IDLE_SNAPSHOT_INTERVAL_S = 0.5
CHUNK_BYTES = 2**18


def open_http(source: Source, max_fps: float) -> Connection:
    """The answer says which kind of address it is."""
    client = _Client(source)
    asked_s, response = time.monotonic(), client.get()
    if response.headers.get_content_maintype() == "multipart":
        return MjpegConnection(source.name, response)
    return SnapshotConnection(client, max_fps, client.snapshot(response, asked_s))


class _Client:
    """Logs in by Basic or Digest. It uses no proxy and follows no redirect: the door contacts only its camera."""

    def __init__(self, source: Source) -> None:
        address = urlsplit(source.location)
        self._name = source.name
        self._url = address._replace(
            netloc=address.netloc.rpartition("@")[2],
            path=quote(address.path, "/%:=&+,;") or "/",
            query=quote(address.query, "/%:=&+,;?$!*'()[]"),
            fragment="",
        ).geturl()
        logins = request.HTTPPasswordMgrWithPriorAuth()
        if address.username is not None:
            logins.add_password(None, self._url, unquote(address.username), unquote(address.password or ""))
        self._opener = request.OpenerDirector()
        for handler in (
            request.HTTPSHandler(context=ssl.create_default_context())
            if address.scheme == "https"
            else request.HTTPHandler(),
            request.HTTPDigestAuthHandler(logins),
            request.HTTPBasicAuthHandler(logins),
            request.HTTPDefaultErrorHandler(),
            request.HTTPErrorProcessor(),
        ):
            self._opener.add_handler(handler)

    def get(self) -> HTTPResponse:
        try:
            response: HTTPResponse = self._opener.open(self._url, timeout=READ_TIMEOUT_S)
        except HTTPError as error:
            raise refusal(self._name, error.code) from None
        except ValueError:  # urllib's answer to a login that it cannot make, as when there is no password for Digest.
            raise refusal(self._name, 401) from None
        except URLError as error:
            raise unreachable(self._name, error.reason if isinstance(error.reason, OSError) else error) from None
        except (OSError, HTTPException) as error:
            raise unreachable(self._name, error) from None
        return response

    def snapshot(self, response: HTTPResponse, asked_s: float) -> DatedPacket:
        """Dated by the request, so that a slow answer counts towards its age."""
        try:
            with response:
                start = response.read(len(JPEG_START))
                jpeg = start + response.read(MAX_PICTURE_BYTES) if start == JPEG_START else b""
        except (OSError, HTTPException):
            raise silent(self._name) from None
        if not 0 < len(jpeg) <= MAX_PICTURE_BYTES:
            raise _not_jpeg(self._name)
        return DatedPacket(_key_packet(jpeg), asked_s, True)


class SnapshotConnection(Connection):
    codec = "mjpeg"

    def __init__(self, client: _Client, max_fps: float, first: DatedPacket) -> None:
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
        return self._client.snapshot(self._client.get(), self._asked_s)

    def close(self) -> None:
        """Each request has had a connection of its own."""


class MjpegConnection(Connection):
    codec = "mjpeg"

    def __init__(self, name: str, response: HTTPResponse) -> None:
        self._name, self._response = name, response
        self._parts = parts(lambda: response.read1(CHUNK_BYTES))
        self._stream_clock, self._arrival_clock = StreamClock(), ArrivalClock()

    def receive(self, is_idle: bool) -> DatedPacket:
        try:
            part = next(self._parts)
        except (OSError, HTTPException, StopIteration):
            raise silent(self._name) from None
        except ValueError:
            raise _not_jpeg(self._name) from None
        packet = _key_packet(part.jpeg)
        if not part.stamp_s:
            return DatedPacket(packet, self._arrival_clock.date(part), self._arrival_clock.is_trusted)
        time_s = self._stream_clock.date(part.stamp_s, part.began_s, is_key=True)
        return DatedPacket(packet, time_s, self._stream_clock.is_trusted)

    def close(self) -> None:
        self._response.close()


def _key_packet(jpeg: bytes) -> Packet:  # type: ignore[type-arg]
    # Allocated by FFmpeg, whose decoders read a little beyond the end.
    packet: Packet = Packet(len(jpeg))  # type: ignore[type-arg]
    packet.update(jpeg)
    packet.is_keyframe = True
    return packet


def _not_jpeg(name: str) -> DoorfaceError:
    return DoorfaceError(
        f"the camera {name} sends no JPEG pictures of up to {MAX_PICTURE_BYTES // 2**20} MB at that path;"
        " give its MJPEG, snapshot or RTSP address, not its web page"
    )
