"""Turns what an owner knows about a camera into the sources to try. No refusal repeats a password."""

import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

from doorface.cameras.source import Source
from doorface.errors import DoorfaceError

RESTREAM_PORT = 8554
GO2RTC_PAGE_PORT, FRIGATE_PAGE_PORTS = 1984, (5000, 8971)
MAX_ADDRESS_CHARS = 2000
# A login ends at the last @, whatever its password holds. What starts as a host and a path is no login.
_ADDRESS = re.compile(
    r"(?P<scheme>[a-z]+)://(?:(?![^:/]*(?::[0-9]{1,5})?/)(?P<login>.*)@)?(?P<place>[^#\s]*)(?:#(?P<after>\S*))?",
    re.IGNORECASE,
)
_HOST = re.compile(r"([\w.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?", re.IGNORECASE)


@dataclass(frozen=True)
class Make:
    label: str
    paths: tuple[str, ...]
    """Of its streams, the smallest first."""


MAKES = {
    "reolink": Make("Reolink", ("Preview_01_sub", "Preview_01_main")),
    "hikvision": Make("Hikvision", ("Streaming/Channels/102", "Streaming/Channels/101")),
    "dahua": Make("Dahua or Amcrest", ("cam/realmonitor?channel=1&subtype=1", "cam/realmonitor?channel=1&subtype=0")),
    "tapo": Make("Tapo, with the camera account from its app", ("stream2", "stream1")),
}


def own_cameras(is_second: bool = False) -> dict[str, str]:
    """The sources of this machine's cameras, each with a name for people. A board's other port serves as a second."""
    found = {"picamera": "The Raspberry Pi's camera"} if find_spec("picamera2") else {}
    if Path("/etc/nv_tegra_release").exists():
        found["jetson"] = "The Jetson's camera"
    if is_second:
        found = {f"{board}:1": label.replace("camera", "second camera") for board, label in found.items()}
    for device in sorted(Path("/dev/v4l/by-id").glob("*-index0")):
        found[str(device)] = device.name.removeprefix("usb-").removesuffix("-video-index0").replace("_", " ")
    # A container is given the device alone.
    if not found and not is_second and Path("/dev/video0").exists():
        found["/dev/video0"] = "The first camera"
    return found


def sources_of_make(make: str, host: str, username: str, password: str) -> list[Source]:
    if make not in MAKES:
        raise DoorfaceError("choose the camera's make")
    return [with_login(f"rtsp://{host_and_port(host)}/{path}", username, password) for path in MAKES[make].paths]


def host_and_port(text: str) -> str:
    """Also takes the address of the camera's own web page, whose port is not its stream's."""
    page = re.fullmatch(r"https?://([^/]*?)(:[0-9]+)?(/.*)?", text.strip(), re.IGNORECASE)
    if not _HOST.fullmatch(host := page[1] if page else text.strip()):
        raise DoorfaceError("the camera's address must be its name or number on your network, such as 192.168.1.20")
    return host


def pasted_source(text: str, username: str = "", password: str = "") -> Source:
    """Takes any source of a door, and an address as it stands in the config or the pages of go2rtc or Frigate."""
    if len(text) > MAX_ADDRESS_CHARS:
        raise DoorfaceError(f"the camera's address is longer than the limit of {MAX_ADDRESS_CHARS} characters")
    if "://" not in text:
        return Source.parse(text.strip())
    line = re.sub(r"""^[\s-]*(?:[\w-]+:\s+)?["']?(?:ffmpeg:)?|["',]*(?:\s+#.*)?\s*$""", "", text)
    if not (parts := _ADDRESS.fullmatch(line)):
        raise DoorfaceError("give one address, such as rtsp://192.168.1.20/stream1")
    own_name, _, own_password = (parts["login"] or "").partition(":")
    username, password = username or unquote(own_name), password or unquote(own_password)
    if re.search(r"\{FRIGATE_\w+\}|\$\{\w+\}", username + password + parts["place"]):
        raise DoorfaceError("the address holds a placeholder in braces; put the real value in its place")
    return with_login(
        _stream_address(parts["scheme"].lower(), parts["place"].replace("@", "%40"), parts["after"]), username, password
    )


def with_login(address: str, username: str, password: str) -> Source:
    scheme, _, place = address.partition("://")
    if username or password:
        place = re.sub("^[^/]*@", "", place)
        place = f"{quote(username.strip(), safe='')}:{quote(password, safe='')}@{place}"
    return Source.parse(f"{scheme}://{place}")


def _stream_address(scheme: str, place: str, fragment: str | None) -> str:
    if scheme in ("rtspx", "rtsps"):
        # UniFi Protect shows its address with an option that FFmpeg cannot follow.
        return f"rtsps://{place.removesuffix('?enableSrtp')}"
    if scheme not in ("rtsp", "http", "https"):
        raise DoorfaceError(
            f"a door cannot read {scheme}:// addresses; give the camera's rtsp:// address,"
            f" or that of go2rtc's stream, which is rtsp://HOST:{RESTREAM_PORT}/NAME"
        )
    try:
        parts = urlsplit(f"{scheme}://{place}")
        port, query = parts.port, parse_qs(parts.query)
    except ValueError:
        raise DoorfaceError("the camera's address has a host or a port that cannot be right") from None
    name = None
    if port in (GO2RTC_PAGE_PORT, *FRIGATE_PAGE_PORTS) and scheme != "rtsp":
        frigate = re.fullmatch(r"/(?:api|cameras)/([\w-]+)(?:/latest\.\w+)?/?", parts.path)
        name = query["src"][0] if "src" in query else frigate[1] if frigate else fragment
    # Their pages' own streams cost far more than the RTSP stream of the same name.
    return f"rtsp://{parts.netloc.rpartition(':')[0]}:{RESTREAM_PORT}/{quote(name)}" if name else f"{scheme}://{place}"
