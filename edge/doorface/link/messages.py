"""What a workstation and `doorface sync` say to each other. See `docs/reference/log.md`.

After a greeting from each, the workstation sends numbered requests, and the door answers each when it is ready.
"""

import json
from datetime import datetime
from typing import IO, Annotated, Any, Generic, TypeVar

from msgspec import Meta, Struct

from doorface.access.entries import AnyEntry
from doorface.bundle.manifest import Sha256, Text
from doorface.errors import DoorfaceError
from doorface.service.check.finding import Finding
from doorface.service.control.report import Report
from doorface.service.prompts import MAX_STEP_S, STEP_S
from doorface.store.history.visit import Visit

VERSION = 2
GREETING = b"doorface-sync\n" + json.dumps({"version": VERSION}).encode() + b"\n"
OTHER_VERSION = "the workstation and the door speak different versions; upgrade doorface on both"
# A login script may print before the command starts.
_MAX_NOISE_LINES = 200

Reply = TypeVar("Reply")


def read_greeting(stream: IO[bytes]) -> None:
    first, second = GREETING.splitlines(keepends=True)
    if not any(stream.readline(4096).endswith(first) for _ in range(_MAX_NOISE_LINES)):
        raise DoorfaceError("this connection is only for `doorface-train` to talk to `doorface sync`")
    if stream.readline(4096) != second:
        raise DoorfaceError(OTHER_VERSION)


class DoorReport(Struct, frozen=True):
    """What a door holds and runs. None of it is secret."""

    serial: int
    """Higher for a later report on the same link."""
    door: Text
    """Its name in the log."""
    device_id: str | None
    """None for a door that runs without a config, or whose config cannot be read."""
    software: str
    machine: str | None
    """Changes when the card or the board is replaced."""
    time: Annotated[datetime, Meta(tz=True)]
    time_zone: str | None
    log: str
    """The digest of its log."""
    state: str | None
    """The digest of the state that it runs or, while it is stopped, would start with. None if it has a fault."""
    lacking: tuple[Sha256, ...] = ()
    """The files that its log asks for, and that it does not have whole."""
    problem: str | None = None
    """What it could not do, such as erase a file."""
    is_damaged: bool = False
    service: Report | None = None
    """None while the daemon is not running."""
    news: tuple[int, int] = (0, 0)
    """Two numbers that change when its history does, and when its pictures do."""


class Cursor(Struct, frozen=True):
    """How far a workstation has read a door's history."""

    log: str = ""
    """The history's id, which is new when the history or the door is."""
    seq: Annotated[int, Meta(ge=0, lt=2**62)] = 0
    visit: str = ""
    """The last row that was read. A history that was restored from a backup has another there."""


class VisitBatch(Struct, frozen=True):
    visits: list[Visit]
    cursor: Cursor
    has_more: bool


class PictureBatch(Struct, frozen=True):
    held: list[str]
    """The `picture_key` of each that the door has."""
    has_more: bool


class DoorConfig(Struct, frozen=True):
    values: dict[str, Any]
    """The config's own keys, with the picture's settings as they are in force."""
    in_force: dict[str, Any]
    """Every setting that is no secret, defaults included."""
    withheld: dict[str, str]
    """Addresses that may hold a password, cut to their host and port."""
    service: Annotated[str, Meta(pattern=r"^doorface[a-z0-9_-]*\Z")]
    """The name of its unit. The pattern matters: it goes into a command that runs as root."""


class Request(Struct, Generic[Reply], frozen=True, tag_field="verb", tag=str.lower):
    """`Reply` is the type of the door's answer. Either may come with bytes."""


class Hello(Request[DoorReport], frozen=True):
    """Changes nothing but the door's trust in its clock."""

    time: Annotated[datetime, Meta(tz=True)]
    machine: str | None


class Name(Request[DoorReport], frozen=True):
    door: Text
    leaves_site: bool = False
    """The door drops the log of the site that it belonged to, and keeps only whom it has revoked."""


class Watch(Request[DoorReport], frozen=True):
    """Is answered as soon as the report differs from the last one that was sent, or else after `wait_s`."""

    wait_s: Annotated[float, Meta(ge=0, le=600)]


class GetLog(Request[list[AnyEntry]], frozen=True):
    pass


class Take(Request[DoorReport], frozen=True):
    """The bytes are a zip of files, if there are any."""

    entries: list[AnyEntry]


class GetFiles(Request[None], frozen=True):
    """The reply's bytes are a zip of those that the door has."""

    hashes: list[Sha256]


class GetVisits(Request[VisitBatch], frozen=True):
    cursor: Cursor


class GetPictures(Request[PictureBatch], frozen=True):
    """The reply's bytes are a zip of the sightings and clips that the workstation lacks."""

    have: list[str]
    erase: bool
    """Only what the workstation has is erased, so a broken connection loses nothing."""
    only: list[str] | None = None
    """The keys of the pictures that are wanted, if not all are."""


class GetKeys(Request[list[str]], frozen=True):
    pass


class GetConfig(Request[DoorConfig], frozen=True):
    pass


class Adjust(Request[DoorReport], frozen=True):
    settings: dict[str, Any]
    by: Text


class Check(Request[list[tuple[str, Finding]]], frozen=True):
    pass


class GetLivePicture(Request[Report], frozen=True):
    """The reply's bytes are a JPEG with nothing drawn on it."""

    is_second: bool = False


class Record(Request[None], frozen=True):
    """The reply's bytes are an MP4. The door keeps no copy."""

    step_s: Annotated[int, Meta(ge=1, le=MAX_STEP_S)] = STEP_S


class AcceptScene(Request[str], frozen=True):
    pass


class Repair(Request[str], frozen=True):
    pass


AnyRequest = (
    Hello | Name | Watch | GetLog | Take | GetFiles | GetVisits | GetPictures | GetKeys | GetConfig
    | Adjust | Check | GetLivePicture | Record | AcceptScene | Repair
)  # fmt: skip
