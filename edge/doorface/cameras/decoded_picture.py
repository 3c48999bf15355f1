"""A picture as FFmpeg decodes it, converted only as far as it is used."""

import threading
from functools import cached_property

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import ColorRange, VideoReformatter

from doorface.vision.model.arrays import Image
from doorface.vision.model.frame import Picture
from doorface.vision.model.geometry import resize

# Formats whose first plane is 8-bit luma.
_LUMA_FIRST = {"gray", "nv12", "nv21"} | {f"yuv{j}{chroma}p" for j in ("", "j") for chroma in (411, 420, 422, 440, 444)}
_VIDEO_TO_FULL_RANGE = np.clip((np.arange(256) - 16) * 255 / 219, 0, 255).round().astype(np.uint8)


class _Converters(threading.local):
    """A converter is slow to set up, and cannot be shared between threads."""

    def __init__(self) -> None:
        self.bgr, self.luma = VideoReformatter(), VideoReformatter()


_converters = _Converters()


class DecodedPicture(Picture):
    def __init__(self, decoded: VideoFrame) -> None:
        self._decoded = decoded
        self.size = decoded.width, decoded.height

    def shrunk(self, width: int, height: int) -> Image:
        return self.to_grey(resize(self.stored, width, height))

    @property
    def stored(self) -> Image:
        plane = self._planar.planes[0]
        rows: Image = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)  # type: ignore[call-overload]
        return rows[:, : plane.width]

    def to_grey(self, part: Image) -> Image:
        name = self._planar.format.name
        is_full_range = self._planar.color_range == ColorRange.JPEG or name.startswith(("yuvj", "gray"))
        return part if is_full_range else cv2.LUT(part, _VIDEO_TO_FULL_RANGE)

    @cached_property
    def _planar(self) -> VideoFrame:
        if self._decoded.format.name in _LUMA_FIRST and self._decoded.planes[0].line_size > 0:
            return self._decoded
        return _converters.luma.reformat(self._decoded, format="gray", dst_color_range=ColorRange.JPEG, threads=1)

    def _convert(self) -> Image:
        image: Image = _converters.bgr.reformat(self._decoded, format="bgr24", threads=1).to_ndarray()
        return _deinterlaced(image) if self._decoded.interlaced_frame else image


def _deinterlaced(image: Image) -> Image:
    """A vertical median on every second row: it removes the combing of what moved, and keeps the rest sharp."""
    above, below = image[:-2:2], image[2::2]
    result = image.copy()
    result[1:-1:2] = np.clip(image[1:-1:2], np.minimum(above, below), np.maximum(above, below))
    return result
