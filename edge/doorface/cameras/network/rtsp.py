"""Opens an RTSP camera with FFmpeg, and finds out why if that fails."""

import socket
import ssl
from contextlib import ExitStack
from http.client import HTTPException, parse_headers
from urllib.parse import urlsplit

import av

from doorface.cameras.faults import CameraError, refusal, unknown_login_method, unreachable
from doorface.cameras.network.challenges import digest_challenges
from doorface.cameras.network.connection import OPEN_TIMEOUT_S, READ_TIMEOUT_S, Connection
from doorface.cameras.network.container import ContainerConnection
from doorface.cameras.source import DEFAULT_PORTS, Source

OPTIONS = {
    # UDP would open ports, and smears the picture when a packet is lost.
    "rtsp_transport": "tcp",
    "allowed_media_types": "video",
    # The description names the codec. Probing further would decode frames, and hold them back meanwhile.
    "probesize": "32",
    "fpsprobesize": "0",
}
FFMPEG_DIGESTS = ("MD5", "MD5-SESS")
MAX_LINE_BYTES = 1024
_STATUSES = {
    av.HTTPBadRequestError: "400",
    av.HTTPUnauthorizedError: "401",
    av.HTTPForbiddenError: "403",
    av.HTTPNotFoundError: "404",
    av.HTTPOtherClientError: "4xx",
    av.HTTPServerError: "5xx",
}


def open_rtsp(source: Source) -> Connection:
    try:
        container = av.open(
            source.location,
            "r",
            "rtsp",
            container_options=OPTIONS,
            timeout=(OPEN_TIMEOUT_S, READ_TIMEOUT_S),
            metadata_errors="ignore",
        )
    except Exception as error:  # Any of them may repeat the address.
        raise _explained(source, error) from None
    return ContainerConnection(source.name, container)


def _explained(source: Source, error: Exception) -> CameraError:
    """Finds the real cause. FFmpeg calls an unsupported login refused, and a bad host or TLS an I/O error."""
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), None)
    if isinstance(error, av.ExitError):
        return unreachable(source.name, TimeoutError())
    if isinstance(error, (ConnectionRefusedError, TimeoutError)):
        return unreachable(source.name, error)
    if status and status != "401":
        return refusal(source.name, status)
    try:
        digests = digest_challenges(_challenges(source))
    except (OSError, HTTPException) as cause:
        return refusal(source.name, status) if status else unreachable(source.name, cause)
    # FFmpeg answers the last challenge, even where an earlier one would suit it.
    if status and digests and digests[-1][0] not in FFMPEG_DIGESTS:
        return unknown_login_method(source.name, f"Digest with {digests[-1][0]}")
    return refusal(source.name, status) if status else unreachable(source.name, error)


def _challenges(source: Source) -> list[str]:
    """Asks for the stream without a login, which no camera counts as a failed one."""
    address = urlsplit(source.location)
    without_login = address._replace(netloc=address.netloc.rpartition("@")[2]).geturl()
    with ExitStack() as stack:
        peer = address.hostname, address.port or DEFAULT_PORTS[address.scheme]
        link = stack.enter_context(socket.create_connection(peer, READ_TIMEOUT_S))
        if address.scheme == "rtsps":
            # FFmpeg does not verify the certificate either.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            link = stack.enter_context(context.wrap_socket(link, server_hostname=address.hostname))
        link.sendall(f"DESCRIBE {without_login} RTSP/1.0\r\nCSeq: 1\r\nAccept: application/sdp\r\n\r\n".encode())
        answer = stack.enter_context(link.makefile("rb"))
        if not answer.readline(MAX_LINE_BYTES).startswith(b"RTSP/"):
            raise HTTPException
        return parse_headers(answer).get_all("WWW-Authenticate", [])
