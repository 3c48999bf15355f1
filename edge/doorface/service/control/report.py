"""What a running door tells a command or a workstation about itself. None of it is secret."""

from typing import Any

import msgspec

from doorface.publish.status import Status


class SeenFace(msgspec.Struct, frozen=True):
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, as shares of the picture, like a zone."""
    size_px: int
    person: str | None = None
    is_unknown: bool = False
    ignored: str | None = None
    """`outside_zone` or `too_small`, for a face that gets no track."""


class Report(msgspec.Struct, frozen=True):
    device_id: str
    source: str
    """The camera, without any login or path."""
    settings: dict[str, Any]
    """By their keys in the config, without the camera's address, logins and paths."""
    status: Status
    faces: tuple[SeenFace, ...] = ()
    is_clock_trusted: bool = True
    is_on_broker: bool | None = None
    """None for a door that has no broker."""
    second_source: str | None = None
