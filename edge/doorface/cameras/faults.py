"""What can be wrong with a camera, each in a sentence that says what to do. None repeats a path or a password."""

import socket
import ssl
from enum import Enum

from doorface.errors import DoorfaceError


class Cause(str, Enum):
    ADDRESS = "address"
    """The address is malformed, or names no file or device."""
    UNREACHABLE = "unreachable"
    CERTIFICATE = "certificate"
    LOGIN = "login"
    LOGIN_METHOD = "login_method"
    PATH = "path"
    NOT_VIDEO = "not_video"
    SILENT = "silent"
    NO_KEY_FRAME = "no_key_frame"
    UNDECODABLE = "undecodable"
    FROZEN = "frozen"
    OTHER = "other"


class CameraError(DoorfaceError):
    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = cause


def refusal(name: str, status: str) -> CameraError:
    """For a status code of HTTP or RTSP, which share them. Of some, FFmpeg tells only the class, such as 5xx."""
    if status in ("401", "403"):
        return CameraError(
            Cause.LOGIN,
            f"the camera {name} refuses the login; check the user name and password in its address"
            " (after a few wrong tries, some cameras refuse the right one too for half an hour)",
        )
    if status in ("400", "404"):
        return CameraError(
            Cause.PATH,
            f"the camera {name} has no stream at that path; either the path is wrong,"
            " or this is a restreamer, such as go2rtc or Frigate, whose own camera is down",
        )
    if status.startswith("3"):
        return CameraError(
            Cause.PATH,
            f"the camera {name} redirects to another address (error {status}), which the door does not follow;"
            " give the address that it leads to, often the same with https://",
        )
    return CameraError(
        Cause.OTHER, f"the camera {name} answers with error {status}; check its address, and how many watch it"
    )


def unknown_login_method(name: str, method: str) -> CameraError:
    return CameraError(
        Cause.LOGIN_METHOD,
        f"the camera {name} asks for a login by {method}, which the door cannot make, so the password was not tried;"
        " in the camera's security settings, set the authentication to Digest and its algorithm to MD5",
    )


def unreachable(name: str, error: BaseException) -> CameraError:
    """Describes a failed connection. The error's own text is left out, since it may hold the password."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return CameraError(
            Cause.CERTIFICATE,
            f"the camera {name} has a certificate that this machine does not trust ({error.verify_message});"
            " use its rtsp:// or http:// address, or install the certificate here",
        )
    if isinstance(error, socket.gaierror):
        reason = "no machine has that name"
    elif isinstance(error, TimeoutError):
        reason = "it does not answer"
    elif isinstance(error, OSError) and error.strerror and not isinstance(error, ssl.SSLError):
        reason = error.strerror
    else:
        reason = "it answers in another protocol, or hangs up"
    return CameraError(
        Cause.UNREACHABLE, f"cannot open the camera {name} ({reason}); check that it is on, and its host and port"
    )


def silent(name: str) -> CameraError:
    return CameraError(Cause.SILENT, f"the camera {name} stopped sending; check its cable or network, and power")
