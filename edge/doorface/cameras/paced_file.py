"""A video file that behaves like a camera: it plays at its own pace, and a slow reader misses frames."""

import time
from collections.abc import Callable
from dataclasses import replace

from doorface.cameras.camera import Camera
from doorface.cameras.freshness import Freshness
from doorface.cameras.video_file import VideoFile
from doorface.vision.model.frame import Frame


class PacedFile(Camera):
    def __init__(
        self,
        video: VideoFile,
        rotation_deg: int = 0,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._frames = video.frames()
        self._upcoming: Frame | None = next(self._frames)
        self._rotation_deg, self._clock, self._sleep = rotation_deg, clock, sleep
        self._started_s: float | None = None
        self._freshness = Freshness()

    def read(self, timeout_s: float) -> Frame | None:
        if self._upcoming is None:
            raise EOFError
        if self._started_s is None:
            self._started_s = self._clock()
        wait_s = self._started_s + self._upcoming.time_s - self._clock()
        self._sleep(min(timeout_s, max(0.0, wait_s)))
        if wait_s > timeout_s:
            return None
        now_s = self._clock()
        while True:
            newest, self._upcoming = self._upcoming, next(self._frames, None)
            # A file that decodes more slowly than it plays never catches up, and the caller has other duties.
            is_late = self._clock() - now_s > timeout_s
            if self._upcoming is None or self._started_s + self._upcoming.time_s > now_s or is_late:
                frame = replace(newest, time_s=self._started_s + newest.time_s).rotated(self._rotation_deg)
                return self._freshness.judged(frame, self._clock())

    def lag_s(self) -> float | None:
        return self._freshness.lag_s

    def close(self) -> None:
        self._frames.close()
