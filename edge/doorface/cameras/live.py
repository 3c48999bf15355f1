"""A camera on this machine, whose driver gives whole frames."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from doorface.cameras.camera import Camera, Health
from doorface.cameras.freshness import MAX_AGE_S, Freshness
from doorface.cameras.supervisor import Supervisor
from doorface.errors import DoorfaceError
from doorface.vision.model.frame import Frame

# How long a library that lists the cameras only once may give no frame: at the start, and later.
FIRST_FRAME_S = 15.0
NEW_PROCESS_AFTER_S = 120.0
# A read can hang in the driver, so closing waits only this long.
CLOSE_TIMEOUT_S = 0.3
# After such a gap, as when the process was paused, a driver's buffers hold old frames that it dates as new.
STALL_S = 1.5 * MAX_AGE_S
# On standby, a frame this often shows that the camera is well.
STANDBY_INTERVAL_S = 1.0


class Driver(Protocol):
    """An open camera. Making one, and `capture`, may block, and raise DoorfaceError with the cause."""

    is_hurried: bool = False

    def capture(self, face_brightness: float | None) -> Frame: ...

    def skip(self) -> None:
        """Takes the next frame off the queue, as cheaply as it can."""
        self.capture(None)

    def child_cpu_s(self) -> float:
        return 0.0

    def close(self) -> None: ...


class LiveCamera(Camera):
    """A wired camera. Set `needs_new_process` if its library lists the cameras only once in a process."""

    def __init__(
        self,
        open_driver: Callable[[], Driver],
        needs_new_process: bool = False,
        clock: Callable[[], float] = time.monotonic,
        close_timeout_s: float = CLOSE_TIMEOUT_S,
    ) -> None:
        self._needs_new_process, self._clock, self._close_timeout_s = needs_new_process, clock, close_timeout_s
        self._arrived = threading.Condition()
        self._newest: Frame | None = None
        self._face_brightness: float | None = None
        self._child_cpu_s, self._is_hurried, self._is_on_standby = 0.0, False, False
        self._freshness = Freshness()
        self._supervisor = Supervisor(open_driver, self._drain, clock)
        self._supervisor.start()

    def read(self, timeout_s: float) -> Frame | None:
        patience_s = NEW_PROCESS_AFTER_S if self._supervisor.has_had_frame else FIRST_FRAME_S
        if self._needs_new_process and self._supervisor.silence_s >= patience_s:
            raise DoorfaceError(f"{self.health().problem}; stopping, since only a new process finds this camera again")
        self._supervisor.replace_hung_thread()
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest, timeout_s)
            newest, self._newest = self._newest, None
        return newest and self._freshness.judged(newest, self._clock())

    def health(self) -> Health:
        return self._supervisor.health()

    def lag_s(self) -> float | None:
        return None if self.health().is_faulty else self._freshness.lag_s

    def steer(self, face_brightness: float | None) -> None:
        self._face_brightness = face_brightness

    def hurry(self, is_hurried: bool) -> None:
        self._is_hurried = is_hurried

    def stand_by(self, is_on_standby: bool) -> None:
        self._is_on_standby = is_on_standby

    def child_cpu_s(self) -> float:
        return self._child_cpu_s

    def close(self) -> None:
        self._supervisor.close(self._close_timeout_s)

    def _drain(self, driver: Driver) -> None:
        """Reads without pause, since a driver queues frames and would hand a slow reader old ones."""
        earlier_cpu_s, previous_s, stalled_s = self._child_cpu_s, math.inf, -math.inf
        while self._supervisor.is_wanted:
            if self._is_on_standby and 0 <= self._clock() - previous_s < STANDBY_INTERVAL_S:
                driver.skip()
                continue
            driver.is_hurried = self._is_hurried
            frame = driver.capture(self._face_brightness)
            if not self._supervisor.is_wanted:
                return
            self._child_cpu_s = earlier_cpu_s + driver.child_cpu_s()
            if frame.time_s - previous_s > STALL_S:
                stalled_s = frame.time_s
            previous_s = frame.time_s
            self._supervisor.note_arrival()
            if self._supervisor.accepts(frame):
                with self._arrived:
                    self._newest = replace(frame, is_fresh=False) if frame.time_s - stalled_s < MAX_AGE_S else frame
                    self._arrived.notify()
