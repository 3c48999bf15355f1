"""A video file, frame by frame, on its own clock."""

import math
from collections.abc import Generator
from pathlib import Path

import cv2

from doorface.cameras.settings import MAX_SIDE_PX
from doorface.errors import DoorfaceError
from doorface.vision.model.frame import Frame

ASSUMED_FPS = 25.0
# Containers only estimate their length, so a file counts as cut short only when well short of it.
MIN_SHARE_DECODED = 0.75


class VideoFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            path.open("rb").close()
            # Absolute, or FFmpeg takes a name with a colon for a protocol. OpenCV crashes on a name that is not UTF-8.
            name = str(path.absolute()).encode().decode()
        except OSError as error:
            raise DoorfaceError(f"cannot read the video {path}: {error.strerror}") from error
        except UnicodeError as error:
            raise DoorfaceError(f"cannot read the video {path}: its name is not UTF-8; rename it") from error
        self._capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        # OpenCV 4.11 ignores a phone's rotation unless asked.
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        if max(self._capture.get(cv2.CAP_PROP_FRAME_WIDTH), self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT)) > MAX_SIDE_PX:
            raise DoorfaceError(f"the video {path} is larger than the limit of {MAX_SIDE_PX} pixels a side")
        if not self._capture.grab():
            raise DoorfaceError(f"cannot decode the video {path}: it is damaged or is not a video")
        fps = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps = fps if 0 < fps < math.inf else ASSUMED_FPS
        self.duration_s = max(0.0, self._capture.get(cv2.CAP_PROP_FRAME_COUNT)) / self.fps

    def frames(self) -> Generator[Frame, None, None]:
        """Every frame, once, with times from 0. Phones vary their frame rate, so timestamps come first."""
        first_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        time_s, count = -1 / self.fps, 0
        try:
            decoded, image = self._capture.retrieve()
            while decoded:
                stamp_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 - first_s
                time_s = stamp_s if stamp_s > time_s else time_s + 1 / self.fps
                count += 1
                yield Frame(image, time_s)
                decoded, image = self._capture.read()
        finally:
            self._capture.release()
        if not count or max(time_s, (count + 1) / self.fps) < MIN_SHARE_DECODED * self.duration_s:
            raise DoorfaceError(
                f"cannot decode the video {self._path} beyond {max(0, time_s):.1f} of its {self.duration_s:.1f} s:"
                " it is damaged or was cut short"
            )
