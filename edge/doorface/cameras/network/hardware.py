"""Decodes with a V4L2 memory-to-memory device, such as the Pi 4's for H.264, and in software if that fails."""

import logging
from pathlib import Path
from typing import Any, cast

import av
from av import Packet, VideoCodecContext, VideoFrame

from doorface.cameras.decoder import Decoder

MAX_UNANSWERED_PACKETS = 30

log = logging.getLogger(__name__)


def software_decoder(codec: str, extradata: bytes | None) -> Decoder:
    return Decoder(_context(codec, extradata))


def best_decoder(codec: str, extradata: bytes | None) -> Decoder:
    name = f"{codec}_v4l2m2m"
    if name not in av.codecs_available or not any(Path("/dev").glob("video*")):
        return software_decoder(codec, extradata)
    try:
        context = _context(name, extradata)
        context.open()
    except av.FFmpegError:
        return software_decoder(codec, extradata)
    log.info("camera: decoding with %s", name)
    return HardwareDecoder(context, software_decoder(codec, extradata))


class HardwareDecoder(Decoder):
    """A device may open and then refuse the stream, or swallow it. The software then takes over for good."""

    def __init__(self, context: VideoCodecContext, software: Decoder) -> None:
        self.context, self._software = context, software
        self.packets = self.failures = 0
        self._unanswered: list[Packet[Any]] = []

    def decode(self, packet: "Packet[Any] | None") -> list[VideoFrame]:
        frames = super().decode(packet)
        if frames or packet is None or self.context is self._software.context:
            self._unanswered.clear()
            return frames
        self._unanswered.append(packet)
        if len(self._unanswered) < MAX_UNANSWERED_PACKETS:
            return []
        log.warning("camera: the hardware decoder gives no pictures, so the CPU decodes")
        self.context = self._software.context
        newest: list[VideoFrame] = []
        for each in self._unanswered:
            newest = self._software.decode(each) or newest
        return newest


def _context(name: str, extradata: bytes | None) -> VideoCodecContext:
    context = cast(VideoCodecContext, av.CodecContext.create(name, "r"))
    if extradata:
        context.extradata = extradata
    return context
