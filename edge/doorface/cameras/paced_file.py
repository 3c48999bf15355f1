"""A video file that behaves like a camera: it plays at its own pace, and a slow reader misses frames."""

import time
from collections.abc import Callable
from pathlib import Path

from doorface.cameras.video_file import Frame, VideoFile


class PacedFile:
    def __init__(
        self, path: Path, clock: Callable[[], float] = time.monotonic, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self._frames = VideoFile(path).frames()
        self._upcoming: Frame | None = next(self._frames)
        self._clock, self._sleep = clock, sleep
        self._started_s: float | None = None

    def read(self, timeout_s: float) -> Frame | None:
        if self._upcoming is None:
            raise EOFError
        if self._started_s is None:
            self._started_s = self._clock()
        wait_s = self._started_s + self._upcoming.time_s - self._clock()
        self._sleep(min(timeout_s, max(0.0, wait_s)))
        if wait_s > timeout_s:
            return None
        position_s = self._clock() - self._started_s
        while True:
            newest, self._upcoming = self._upcoming, next(self._frames, None)
            if self._upcoming is None or self._upcoming.time_s > position_s:
                return newest

    def close(self) -> None:
        self._frames.close()
