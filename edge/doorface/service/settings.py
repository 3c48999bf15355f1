"""Every setting of a door. Each is an option of `doorface run` and a key of the config."""

import re
import socket
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
import msgspec

from doorface.cameras.settings import MAX_SIDE_PX, CameraSettings
from doorface.cameras.source import Source
from doorface.errors import DoorfaceError
from doorface.files.address import Address, parse_broker
from doorface.files.names import parse_device_id
from doorface.store.defaults import (
    DEFAULT_HISTORY_DAYS,
    DEFAULT_HISTORY_MB,
    DEFAULT_MAX_AGE_DAYS,
    DEFAULT_MAX_COUNT,
    DEFAULT_STATE_DIR,
)
from doorface.vision.model.box import Box
from doorface.vision.model.watch import DEFAULT_MIN_FACE_PX, WHOLE_FRAME, Watch

MIN_SIDE_PX = 64
MAX_PIXEL_ASPECT = 4
# At equal rates, a screen that flickers in time with the cameras could show each of them a pose of its own.
SECOND_RATE_SHARE = 13 / 15
PATH = click.Path(path_type=Path)


@dataclass(frozen=True)
class Settings:
    bundle: Path | None = None
    state_dir: Path = DEFAULT_STATE_DIR
    runtime_dir: Path | None = None
    source: Source | None = None
    second_source: Source | None = None
    resolution: tuple[int, int] | None = None
    max_fps: int = round(CameraSettings.max_fps)
    rotation_deg: int = 0
    noir: bool = False
    pixel_aspect: float | None = None
    hardware_decoding: bool = True
    zone: Box = WHOLE_FRAME
    min_face_px: int = DEFAULT_MIN_FACE_PX
    cpu_budget: int = 100
    device_id: str = ""
    mqtt: Address | None = None
    mqtt_username: str | None = None
    mqtt_password_file: Path | None = None
    mqtt_ca_file: Path | None = None
    event_secret_file: Path | None = None
    discovery: bool = True
    discovery_prefix: str = "homeassistant"
    snapshot: bool = False
    live_picture: bool = False
    sightings: bool = False
    sightings_max_count: int = DEFAULT_MAX_COUNT
    sightings_max_age_days: int = DEFAULT_MAX_AGE_DAYS
    feedback_pin: str | None = None
    feedback_active_low: bool = False
    history: bool = True
    history_max_age_days: int = DEFAULT_HISTORY_DAYS
    history_max_mb: int = DEFAULT_HISTORY_MB
    test_authenticate_files: bool = False

    def __post_init__(self) -> None:
        if self.source and self.second_source and self.source.device == self.second_source.device:
            raise DoorfaceError("the second camera is the same as the first; choose another")

    @property
    def door(self) -> str:
        """The name in topics."""
        return self.device_id or parse_device_id(socket.gethostname().split(".")[0])

    @property
    def camera(self) -> CameraSettings:
        return CameraSettings(self.resolution, self.max_fps, self.rotation_deg, self.noir, self.pixel_aspect, self.zone)

    @property
    def second_camera(self) -> CameraSettings:
        return replace(self.camera, max_fps=self.max_fps * SECOND_RATE_SHARE, zone=WHOLE_FRAME)

    @property
    def sources(self) -> list[Source]:
        return [source for source in (self.source, self.second_source) if source]

    @property
    def watch(self) -> Watch:
        return Watch(self.zone, self.min_face_px, keep_portraits=self.sightings)

    def required_source(self) -> Source:
        if not self.source:
            raise DoorfaceError("no camera is chosen; set 'source' in the config, or give --source")
        return self.source


def _parse_prefix(text: str) -> str:
    if not re.fullmatch(r"[\w-]{1,64}(/[\w-]{1,64}){0,3}", text, re.ASCII):
        raise DoorfaceError(f"the discovery prefix {text!r} must be ASCII letters, digits, '_' or '-', parted by '/'")
    return text


def _parse_resolution(text: str) -> tuple[int, int]:
    sides = re.fullmatch(r"([0-9]{1,5}) *[xX\u00d7,] *([0-9]{1,5})", text)
    if not sides or not all(MIN_SIDE_PX <= int(side) <= MAX_SIDE_PX for side in sides.groups()):
        raise DoorfaceError(f"the resolution must be like 1280x720, with {MIN_SIDE_PX} to {MAX_SIDE_PX} pixels a side")
    return int(sides[1]), int(sides[2])


def _parse_rotation(text: str) -> int:
    if text not in ("0", "90", "180", "270"):
        raise DoorfaceError("the rotation must be 0, 90, 180 or 270 degrees, clockwise")
    return int(text)


def _parse_aspect(text: str) -> float:
    width, _, height = text.replace("/", ":").partition(":")
    with suppress(ValueError, ZeroDivisionError):
        if 1 / MAX_PIXEL_ASPECT <= (aspect := float(width) / float(height or 1)) <= MAX_PIXEL_ASPECT:
            return aspect
    raise DoorfaceError("the pixel aspect must be a pixel's width to its height, such as 16:11, from 1:4 to 4:1")


def _parse_zone(text: str) -> Box:
    refusal = DoorfaceError(
        "the zone must be left, top, right and bottom as shares of the frame from 0 to 1, such as 0.25,0,0.75,1"
    )
    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        raise refusal from None
    if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
        raise refusal
    return Box(left, top, right - left, bottom - top)


def _option(name: str, kind: Any, metavar: str, text: str) -> click.Option:
    """None stands for 'not given', so that the config can fill in."""
    default = getattr(Settings, name.replace("-", "_"))
    shown = f"  [default: {default}]" if default and isinstance(default, (int, str, Path)) else ""
    return click.Option([f"--{name}"], type=kind, metavar=metavar, help=text + shown, envvar=_VARIABLES.get(name))


def _switch(name: str, text: str) -> click.Option:
    shown = "on" if getattr(Settings, name.replace("-", "_")) else "off"
    return click.Option([f"--{name}/--no-{name}"], default=None, help=f"{text}  [default: {shown}]")


_VARIABLES = {"state-dir": "DOORFACE_STATE_DIR", "runtime-dir": "DOORFACE_RUNTIME_DIR"}
OPTIONS = {
    str(option.name): option
    for option in (
        _option("bundle", PATH, "BUNDLE", "From `doorface-train build`. Without it, the door's installed bundle."),
        _option(
            "source", Source.parse, "SOURCE", "picamera, jetson, a V4L2 device, an RTSP or HTTP address, or a video."
        ),
        _option("second-source", Source.parse, "SOURCE", "A second camera, 15 to 25 cm beside the first, for depth."),
        _option("resolution", _parse_resolution, "WxH", "What to ask of a Pi, Jetson or V4L2 camera."),
        _option("max-fps", click.IntRange(1, 120), "N", "Frames a second to take from a camera."),
        _option("rotation-deg", _parse_rotation, "0|90|180|270", "Turns the picture clockwise."),
        _switch("noir", "The Pi camera has no infrared filter."),
        _option("pixel-aspect", _parse_aspect, "W:H", "A pixel's shape.  [default: what the video says]"),
        _switch("hardware-decoding", "Has no effect: the CPU decodes."),
        _option("zone", _parse_zone, "L,T,R,B", "The part to watch, in shares of the frame.  [default: 0,0,1,1]"),
        _option("min-face-px", click.IntRange(16, MAX_SIDE_PX), "N", "Smaller faces are ignored."),
        _option("cpu-budget", click.IntRange(1, 10_000), "PERCENT", "Of one core."),
        _option("device-id", parse_device_id, "ID", "This door's name in topics.  [default: the host name]"),
        _option("mqtt", parse_broker, "mqtt[s]://HOST:PORT", "The broker. Without one, events are only printed."),
        _option("mqtt-username", click.STRING, "NAME", "With a password.  [default: the device id]"),
        _option("mqtt-password-file", PATH, "FILE", "[default: mqtt-password beside the config]"),
        _option("mqtt-ca-file", PATH, "FILE", "Who signed the broker's certificate.  [default: the system's list]"),
        _option("event-secret-file", PATH, "FILE", "Signs `authenticated`.  [default: event-secret beside the config]"),
        _switch("discovery", "Announce the door to Home Assistant."),
        _option("discovery-prefix", _parse_prefix, "TOPIC", "As set in Home Assistant."),
        _switch("snapshot", "Publish a picture with each verdict."),
        _switch("live-picture", "Let the workstation see and record the camera's picture, over ssh."),
        _switch("sightings", "Keep the best face picture of recent visits."),
        _option("sightings-max-count", click.IntRange(1, 100_000), "N", "How many to keep."),
        _option("sightings-max-age-days", click.IntRange(1, 3650), "N", "For how long."),
        _option("feedback-pin", click.STRING, "LINE", "The GPIO line of a light or buzzer, such as 17 on a Pi."),
        _switch("feedback-active-low", "The light or buzzer is on while its pin is low."),
        _switch("history", "Keep a log of visits, with no pictures."),
        _option("history-max-age-days", click.IntRange(1, 3650), "N", "For how long."),
        _option("history-max-mb", click.IntRange(1, 10_000), "N", "In how much space."),
        _option("state-dir", PATH, "DIR", "Where the door keeps its bundles."),
        _option("runtime-dir", PATH, "DIR", "Where `run` shares its camera with `check` and `record`."),
        _switch("test-authenticate-files", "Let a video file publish `authenticated`. Never with a real lock."),
    )
}


def _toml_type(option: click.Option) -> Any:
    if option.is_flag:
        return bool
    return str | int | float | list[str | int | float] if option.name in ("zone", "resolution") else str | int | float


ConfigFile = msgspec.defstruct(
    "ConfigFile", [(key, _toml_type(option), None) for key, option in OPTIONS.items()], forbid_unknown_fields=True
)


def convert(option: click.Option, value: object) -> Any:
    """Takes a value that has passed as part of a `ConfigFile`, by the command line's own rules."""
    if option.is_flag:
        return value
    text = (",".join(map(str, value)) if isinstance(value, list) else str(value)).strip()
    if not text or "\0" in text:
        raise DoorfaceError("it is empty or not text; for the default, remove the line")
    return option.type.convert(text, None, None)


def public_settings(settings: Settings) -> dict[str, Any]:
    """The settings as they would stand in a config, without the camera's address, logins and paths."""
    hidden = ("source", "second_source", "bundle", "mqtt_username")
    values = {
        key: getattr(settings, key) for key in OPTIONS if key not in hidden and not key.endswith(("_file", "_dir"))
    }
    zone, resolution, broker = settings.zone, settings.resolution, settings.mqtt
    return values | {
        "zone": [round(side, 4) for side in (zone.x, zone.y, zone.x + zone.w, zone.y + zone.h)],
        "resolution": resolution and "{}x{}".format(*resolution),
        "mqtt": broker and f"{broker.scheme}://{broker}",
    }
