"""Turns packets into upright frames with square pixels. Files, streams and the trainer all decode here."""

from typing import cast

import av
import numpy as np
from av import Packet, VideoCodecContext, VideoFrame
from av.video.stream import VideoStream

from doorface.cameras.decoded_picture import DecodedPicture
from doorface.cameras.settings import MAX_SIDE_PX
from doorface.vision.model.frame import Frame, square_pixel_size

# A stated aspect beyond the first is a fault in the header, and one within the second is not worth resampling for.
MAX_PIXEL_ASPECT = 4.0
NEARLY_SQUARE = 1.02


class Decoder:
    def __init__(self, context: VideoCodecContext) -> None:
        # Each further thread holds a frame back, and costs more CPU time in all.
        context.thread_count = 1
        context.options = {"max_pixels": str(MAX_SIDE_PX**2)}
        self.context = context
        self.packets = self.failures = 0

    @classmethod
    def named(cls, codec: str, extradata: bytes | None) -> "Decoder":
        context = cast(VideoCodecContext, av.CodecContext.create(codec, "r"))
        if extradata:
            context.extradata = extradata
        return cls(context)

    def decode(self, packet: "Packet[VideoStream] | None") -> list[VideoFrame]:
        """Decodes a packet, or with None flushes the decoder. A damaged packet is counted, and gives no frame."""
        self.packets += packet is not None
        try:
            return self.context.decode(packet)
        except av.FFmpegError:
            self.failures += 1
            return []

    def finish(self) -> list[VideoFrame]:
        """The frames that are held back for reordering. The next packet must be a key frame."""
        rest = self.decode(None)
        if self.context.is_open:
            self.context.flush_buffers()
        return rest


def to_frame(decoded: VideoFrame, time_s: float, size: tuple[int, int], rotation_deg: int) -> Frame:
    return Frame(DecodedPicture(decoded), time_s).reshaped(size, rotation_deg % 360)


def display_size(decoded: VideoFrame, stated_aspect: float | None, chosen_aspect: float | None) -> tuple[int, int]:
    """The size with square pixels, before rotation. The user's pixel aspect overrides the video's."""
    stated = float(stated_aspect or 1)
    is_credible = NEARLY_SQUARE < max(stated, 1 / stated) <= MAX_PIXEL_ASPECT
    return square_pixel_size((decoded.width, decoded.height), chosen_aspect or (stated if is_credible else 1))


def stated_rotation_deg(decoded: VideoFrame) -> int:
    """Clockwise, from the display matrix. Only the way down is read, since a mirrored matrix's angle is ambiguous."""
    matrix = decoded.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 0
    down_from_x, down_from_y = np.frombuffer(bytes(matrix), np.int32)[[1, 4]].tolist()
    if abs(down_from_x) > abs(down_from_y):
        return 90 if down_from_x > 0 else 270
    return 180 if down_from_y < 0 else 0
