"""Messages on a stream: a line of JSON, then as many bytes as its `size` says."""

from collections.abc import Mapping
from typing import IO, Any

import msgspec

from doorface.errors import DoorfaceError

MAX_LINE_BYTES = 64 * 2**20
MAX_BODY_BYTES = 300 * 2**20


def frame(fields: Mapping[str, object], body: bytes = b"") -> bytes:
    return msgspec.json.encode({**fields, "size": len(body)}) + b"\n" + body


def read_frame(stream: IO[bytes]) -> tuple[dict[str, Any], bytes]:
    """Raises EOFError when the other side has hung up."""
    line = stream.readline(MAX_LINE_BYTES)
    if not line.endswith(b"\n"):
        raise EOFError
    try:
        fields = msgspec.json.decode(line, type=dict[str, Any])
        size = fields.pop("size")
        if not isinstance(size, int) or not 0 <= size <= MAX_BODY_BYTES:
            raise ValueError(size)
    except (ValueError, KeyError, RecursionError, msgspec.DecodeError) as error:
        raise DoorfaceError("a message between workstation and door is damaged or too large") from error
    if len(body := stream.read(size)) < size:
        raise EOFError
    return fields, body
