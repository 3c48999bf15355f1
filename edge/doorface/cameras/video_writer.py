"""Writes frames that come at any pace as a video with an even one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.vision.model.frame import Frame


class VideoWriter:
    def __init__(self, path: Path, draft: Path, fps: float) -> None:
        self._path, self._draft, self._fps = path, str(draft.absolute()), fps
        self._writer = cv2.VideoWriter()
        self._size: tuple[int, int] | None = None
        self._written = self._scene_start = 0

    @classmethod
    @contextmanager
    def to(cls, path: Path, fps: float) -> Iterator["VideoWriter"]:
        if path.suffix.lower() != ".mp4":
            raise DoorfaceError(f"cannot write the video {path}: its name must end in .mp4")
        with replacing(path) as draft:
            video = cls(path, draft, fps)
            try:
                yield video
            finally:
                video._writer.release()
            # OpenCV reports no failure to write.
            if cv2.VideoCapture(video._draft, cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT) < video._written:
                raise DoorfaceError(f"cannot write the whole video {path}; is the disk full?")

    def start_scene(self) -> None:
        """The next frames' times count from 0 again."""
        self._scene_start = self._written

    def write(self, frame: Frame) -> None:
        """Dropped or repeated, to keep its time."""
        size = (frame.image.shape[1], frame.image.shape[0])
        if not self._size:
            self._size = size
            if not self._writer.open(self._draft, cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), self._fps, size):
                raise DoorfaceError(f"cannot write the video {self._path}: OpenCV cannot open it")
        if size != self._size:
            raise DoorfaceError(f"cannot write the video {self._path}: the picture changed its size; try again")
        while self._written - self._scene_start <= round(frame.time_s * self._fps):
            self._writer.write(frame.image)
            self._written += 1
