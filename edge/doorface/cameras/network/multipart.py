"""Splits an MJPEG stream into its pictures. FFmpeg's reader would drop their headers and arrival times."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

MAX_PICTURE_BYTES = 32 * 2**20
JPEG_START, JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
# Cameras often write the boundary otherwise than they announce it, so only its dashes are relied on.
_END_OF_PART = re.compile(rb"\xff\xd9\0*(?:\r?\n)*(?:--[ -~]{1,80}\r?\n|\Z)")
_LONGEST_END_BYTES = 256
_LENGTH = re.compile(rb"^content-length:[ \t]*([0-9]{1,9})\s", re.IGNORECASE | re.MULTILINE)
_TIMESTAMP = re.compile(rb"^x-timestamp:[ \t]*([0-9]{1,12}\.[0-9]{1,9})\s", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Part:
    jpeg: bytes
    stamp_s: float | None
    """The camera's own, as the ESP32-CAM and mjpg-streamer send it."""
    began_s: float
    ended_s: float
    """When its first and last bytes came."""


def parts(read: Callable[[], bytes], clock: Callable[[], float] = time.monotonic) -> Iterator[Part]:
    """`read` gives whatever has come, and nothing at the end. Raises ValueError for a part beyond the limit."""
    buffer = bytearray()

    def fill() -> int:
        """Returns the place from which the buffer needs to be searched again."""
        if len(buffer) > MAX_PICTURE_BYTES:
            raise ValueError("no JPEG picture within the limit")
        if not (data := read()):
            raise EOFError
        buffer.extend(data)
        return max(0, len(buffer) - len(data) - _LONGEST_END_BYTES)

    try:
        while True:
            searched = 0
            while (start := buffer.find(JPEG_START, searched)) < 0:
                searched = fill()
            began_s, headers = clock(), bytes(buffer[:start])
            del buffer[:start]
            if (length := _LENGTH.findall(headers)) and (end := int(length[-1])):
                while len(buffer) < end:
                    fill()
            else:
                searched = 0
                while not (found := _END_OF_PART.search(buffer, searched)):
                    searched = fill()
                end = found.start() + len(JPEG_END)
            stamp = _TIMESTAMP.findall(headers)
            yield Part(bytes(buffer[:end]), float(stamp[-1]) if stamp else None, began_s, clock())
            del buffer[:end]
    except EOFError:
        return
