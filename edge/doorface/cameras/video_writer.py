"""Writes frames that come at any pace as an H.264 video with an even one."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import Interpolation, VideoReformatter

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.vision.model.frame import Frame

# The fastest preset, so that a Pi can record while it watches, at a quality fit for enrolment.
ENCODER_OPTIONS = {"preset": "ultrafast", "crf": "18", "threads": "1"}
KEY_FRAME_INTERVAL_S = 2


class VideoWriter:
    def __init__(self, path: Path, container: OutputContainer, fps: float) -> None:
        self._path, self._container, self._fps = path, container, fps
        self._stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), ENCODER_OPTIONS)
        self._stream.gop_size = max(1, round(KEY_FRAME_INTERVAL_S * fps))
        self._converter = VideoReformatter()
        self._size: tuple[int, int] | None = None
        self._written = self._scene_start = 0

    @classmethod
    @contextmanager
    def to(cls, path: Path, fps: float) -> Iterator["VideoWriter"]:
        if path.suffix.lower() != ".mp4":
            raise DoorfaceError(f"cannot write the video {path}: its name must end in .mp4")
        with replacing(path) as draft, draft.open("wb") as file, av.open(file, "w", "mp4") as container:
            video = cls(path, container, fps)
            yield video
            if video._written:
                container.mux(video._stream.encode(None))

    def start_scene(self) -> None:
        """The next frames' times count from 0 again."""
        self._scene_start = self._written

    def write(self, frame: Frame) -> None:
        """Drops or repeats the frame, to keep its time."""
        if not self._size:
            self._size = frame.size
            self._stream.width, self._stream.height = (side + side % 2 for side in frame.size)
        if frame.size != self._size:
            raise DoorfaceError(f"cannot write the video {self._path}: the picture changed its size; try again")
        last = self._scene_start + round(frame.time_s * self._fps)
        if last < self._written:
            return
        # H.264 takes only even sides.
        width, height = frame.size
        image = np.pad(frame.image, [(0, height % 2), (0, width % 2), (0, 0)], "edge")
        picture = self._converter.reformat(
            av.VideoFrame.from_ndarray(image, "bgr24"), format="yuv420p", interpolation=Interpolation.AREA, threads=1
        )
        for index in range(self._written, last + 1):
            picture.pts = index
            self._container.mux(self._stream.encode(picture))
        self._written = last + 1
