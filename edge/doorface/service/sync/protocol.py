"""What a workstation and `doorface sync` say to each other over ssh: a greeting, a line of JSON, then any bytes."""

import json
from collections.abc import Mapping
from typing import IO, Any, TypeVar

import msgspec

from doorface.errors import DoorfaceError

VERSION = 1
MAX_LINE_BYTES = 8 * 2**20
UNKNOWN_REQUEST = "the door does not know this request; upgrade doorface on it"
"""Every release answers a newer verb with these words."""
_GREETING = b"doorface-sync\n"
# A login script may print before the command starts.
_MAX_NOISE_LINES = 200

Message = TypeVar("Message")


def encode(fields: Mapping[str, object], body: bytes = b"") -> bytes:
    return _GREETING + json.dumps({"version": VERSION, **fields}).encode() + b"\n" + body


def decode(stream: IO[bytes]) -> dict[str, Any]:
    """Leaves the stream at the start of the bytes."""
    if not any(stream.readline(MAX_LINE_BYTES).endswith(_GREETING) for _ in range(_MAX_NOISE_LINES)):
        raise DoorfaceError("this connection is only for `doorface-train` to talk to `doorface sync`")
    try:
        fields: dict[str, Any] = json.loads(stream.readline(MAX_LINE_BYTES))
        version = fields["version"]
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise DoorfaceError("the message between workstation and door was cut short or damaged") from error
    if version != VERSION:
        raise DoorfaceError("the workstation and the door speak different versions; upgrade doorface on both")
    return fields


def typed(fields: Mapping[str, Any], kind: type[Message]) -> Message:
    """A request's or reply's fields, checked. Those that `kind` does not know are another release's, and ignored."""
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise DoorfaceError(f"the message between workstation and door makes no sense ({error})") from error
