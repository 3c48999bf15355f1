"""Keeps a real camera going: drains it in a thread, judges its health, and opens it again after any fault."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

import numpy as np

from doorface.cameras.camera import HEALTHY, Camera, CameraState, Health
from doorface.cameras.settings import CAMERA_THREAD
from doorface.errors import DoorfaceError
from doorface.vision.model.arrays import Image
from doorface.vision.model.frame import Frame

SILENT_AFTER_S = 3.0
# Opening a stream includes probing it, and waiting for a key frame.
SLOW_START_S = 8.0
# A still scene can decode to equal frames from one key frame to the next.
FROZEN_AFTER_S = 6.0
REOPEN_INTERVAL_S = 1.0
MAX_THAW_INTERVAL_S = 300.0
# Longer than any driver's own timeout.
HUNG_AFTER_S = 20.0
MAX_HUNG_THREADS = 3
NEW_PROCESS_AFTER_S = 120.0
# A read can hang in the driver, and must not hold up the exit.
CLOSE_TIMEOUT_S = 0.3
# An unlit porch gives equal frames from a healthy camera.
BLACK_LEVEL = 24


class Driver(Protocol):
    """An open camera. Making one, and `capture`, may block, and raise DoorfaceError with the cause."""

    def capture(self, face_brightness: float | None) -> Frame: ...

    def child_cpu_s(self) -> float:
        return 0.0

    def close(self) -> None: ...


class LiveCamera(Camera):
    """`needs_new_process` is for a library that lists the cameras only once."""

    def __init__(
        self,
        open_driver: Callable[[], Driver],
        needs_new_process: bool = False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._open_driver, self._needs_new_process, self._clock = open_driver, needs_new_process, clock
        self._arrived = threading.Condition()
        self._closing = threading.Event()
        self._newest: Frame | None = None
        self._previous: Image | None = None
        self._failure: Health | None = None
        self._face_brightness: float | None = None
        self._child_cpu_s = 0.0
        self._captured_s = self._changed_s = self._returned_s = clock()
        self._thaw_interval_s = FROZEN_AFTER_S
        self._hung: list[threading.Thread] = []
        self._start_thread()

    def read(self, timeout_s: float) -> Frame | None:
        self._supervise()
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest, timeout_s)
            newest, self._newest = self._newest, None
        return newest

    def health(self) -> Health:
        now_s = self._clock()
        if now_s - self._changed_s >= FROZEN_AFTER_S and self._captured_s - self._changed_s >= SILENT_AFTER_S:
            frozen = Health(CameraState.FROZEN, "the camera repeats one picture; if that lasts, switch it off and on")
            return self._failure or frozen
        if self._failure:
            return self._failure
        if now_s - self._captured_s >= (SLOW_START_S if self._previous is None else SILENT_AFTER_S):
            return Health(CameraState.NO_FRAMES, "the camera sends no pictures; check its cable or network, and power")
        return Health(CameraState.STARTING) if self._previous is None else HEALTHY

    def steer(self, face_brightness: float | None) -> None:
        self._face_brightness = face_brightness

    def child_cpu_s(self) -> float:
        return self._child_cpu_s

    def close(self) -> None:
        self._closing.set()
        self._thread.join(CLOSE_TIMEOUT_S)

    def _start_thread(self) -> None:
        self._thread = threading.Thread(target=self._keep_open, name=CAMERA_THREAD, daemon=True)
        self._thread.start()

    def _supervise(self) -> None:
        """A call that hangs in a driver cannot be interrupted, so its thread is left behind."""
        now_s = self._clock()
        if self._needs_new_process and now_s - self._captured_s >= NEW_PROCESS_AFTER_S:
            raise DoorfaceError(f"{self.health().problem}; stopping, since only a new process finds this camera again")
        if now_s - self._returned_s < HUNG_AFTER_S:
            return
        self._returned_s = now_s
        self._hung = [thread for thread in (*self._hung, self._thread) if thread.is_alive()]
        if len(self._hung) >= MAX_HUNG_THREADS:
            raise DoorfaceError("the camera's driver hangs again and again; stopping, so that a new process can try")
        self._start_thread()

    def _is_wanted(self) -> bool:
        return threading.current_thread() is self._thread and not self._closing.is_set()

    def _keep_open(self) -> None:
        while self._is_wanted():
            state = CameraState.ABSENT
            try:
                driver = self._open_driver()
                state = CameraState.NO_FRAMES
                try:
                    self._drain(driver)
                finally:
                    with suppress(Exception):
                        driver.close()
            except Exception as error:  # The libraries raise what they like, and each deserves another try.
                if self._is_wanted():
                    is_ours = isinstance(error, DoorfaceError)
                    self._failure = Health(state, str(error) if is_ours else f"the camera failed: {error!r}")
            if self._is_wanted():
                self._returned_s = self._clock()
            self._closing.wait(REOPEN_INTERVAL_S)

    def _drain(self, driver: Driver) -> None:
        """A driver queues frames, and would hand a slow reader old ones. Returns when the picture is frozen."""
        opened_s, earlier_cpu_s = self._clock(), self._child_cpu_s
        while self._is_wanted():
            capture = driver.capture(self._face_brightness)
            if not self._is_wanted():
                return
            self._child_cpu_s = earlier_cpu_s + driver.child_cpu_s()
            is_repeat = self._previous is not None and _is_repeat(capture.image, self._previous)
            now_s = self._clock()
            # A repeat is dropped, or one picture would pass for many views of a face.
            if not is_repeat:
                self._changed_s, self._thaw_interval_s = now_s, FROZEN_AFTER_S
            self._captured_s = self._returned_s = now_s
            self._previous, self._failure = capture.image, None
            if not is_repeat:
                with self._arrived:
                    self._newest = capture
                    self._arrived.notify()
            elif now_s - max(self._changed_s, opened_s) >= FROZEN_AFTER_S + self._thaw_interval_s:
                # Ever more rarely, since the door is blind while the camera opens.
                self._thaw_interval_s = min(2 * self._thaw_interval_s, MAX_THAW_INTERVAL_S)
                return


def _is_repeat(image: Image, previous: Image) -> bool:
    sample = image[::16, ::16]
    if not np.array_equal(sample, previous[::16, ::16]) or sample.max() < BLACK_LEVEL:
        return False
    return np.array_equal(image, previous)
