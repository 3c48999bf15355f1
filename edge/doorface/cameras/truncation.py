"""Tells a video file that was cut short from a whole one whose header overstates its length."""

from typing import BinaryIO

from av.container import InputContainer

MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
HEADER_BYTES = 256


def lacks_bytes(container: InputContainer, file: BinaryIO, size: int) -> bool:
    """Whether the file is smaller than its own structure says. True also for a format that gives only a length."""
    formats = container.format.name.split(",")
    if "mp4" in formats:
        indexes = (stream.index_entries for stream in container.streams)
        return any(index[len(index) - 1].pos + index[len(index) - 1].size > size for index in indexes if len(index))
    file.seek(0)
    header = file.read(HEADER_BYTES)
    if "matroska" in formats:
        return _segment_bytes(header.partition(MATROSKA_SEGMENT)[2]) > size
    if "avi" in formats:
        return size < int.from_bytes(header[4:8], "little") < 2**32 - 1
    # These have no header, and their length is worked out from timestamps that may jump.
    return not {"mpeg", "mpegts"} & set(formats)


def _segment_bytes(field: bytes) -> int:
    """An EBML size, or 0 if the file was written as a stream and has none."""
    length = 9 - field[0].bit_length() if field else 1
    unknown = (1 << 7 * length) - 1
    size = int.from_bytes(field[:length], "big") & unknown
    return 0 if size == unknown else size
