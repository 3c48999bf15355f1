"""Keeps a real camera going: reads it in a thread, judges its health, and opens it again after any fault."""

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, Protocol, TypeVar

import numpy as np

from doorface.cameras.camera import HEALTHY, CameraState, Health
from doorface.cameras.settings import CAMERA_THREAD
from doorface.errors import DoorfaceError
from doorface.vision.model.frame import Frame

SILENT_AFTER_S = 3.0
# Opening a stream includes waiting for a key frame.
SLOW_START_S = 8.0
# A still scene can decode to equal frames from one key frame to the next.
FROZEN_AFTER_S = 6.0
REOPEN_INTERVAL_S = 1.0
MAX_THAW_INTERVAL_S = 300.0
# Longer than any driver's own timeout.
HUNG_AFTER_S = 20.0
MAX_HUNG_THREADS = 3
# An unlit porch gives equal frames from a healthy camera.
BLACK_LEVEL = 24


class Closable(Protocol):
    def close(self) -> None: ...


Opened = TypeVar("Opened", bound=Closable)


class Supervisor(Generic[Opened]):
    """Calls `open_camera` and then `drain` in its thread, again and again. `drain` returns to have it reopened."""

    def __init__(
        self, open_camera: Callable[[], Opened], drain: Callable[[Opened], None], clock: Callable[[], float]
    ) -> None:
        self._open_camera, self._drain, self._clock = open_camera, drain, clock
        self._closing = threading.Event()
        self._previous: Frame | None = None
        self._failure: Health | None = None
        self._heard_s = self._changed_s = self._returned_s = self._opened_s = clock()
        self._frame_s = -math.inf
        self._thaw_interval_s = FROZEN_AFTER_S
        self._needs_thaw = False
        self._hung: list[threading.Thread] = []

    @property
    def has_had_frame(self) -> bool:
        return self._previous is not None

    @property
    def silence_s(self) -> float:
        return self._clock() - self._heard_s

    @property
    def is_wanted(self) -> bool:
        """Whether the calling thread should go on reading."""
        return self._is_current() and not self._needs_thaw

    def start(self) -> None:
        self._thread = threading.Thread(target=self._keep_open, name=CAMERA_THREAD, daemon=True)
        self._thread.start()

    def close(self, timeout_s: float) -> None:
        self._closing.set()
        self._thread.join(timeout_s)

    def health(self) -> Health:
        if self._failure:
            return self._failure
        if self._clock() - self._changed_s >= FROZEN_AFTER_S and self._frame_s - self._changed_s >= SILENT_AFTER_S:
            return Health(CameraState.FROZEN, "the camera repeats one picture; if that lasts, switch it off and on")
        if self.silence_s >= (SILENT_AFTER_S if self.has_had_frame else SLOW_START_S):
            return Health(CameraState.NO_FRAMES, "the camera sends no pictures; check its cable or network, and power")
        return HEALTHY if self.has_had_frame else Health(CameraState.STARTING)

    def note_packet(self) -> None:
        """Packets are a sign of life only while some of them decode."""
        self._returned_s = now_s = self._clock()
        if now_s - self._frame_s < SILENT_AFTER_S:
            self._heard_s, self._failure = now_s, None

    def accepts(self, frame: Frame) -> bool:
        """False for a repeat, since one picture would otherwise pass for many views of a face."""
        is_new = self._previous is None or not _is_repeat(frame, self._previous)
        now_s = self._clock()
        if is_new:
            self._changed_s, self._thaw_interval_s = now_s, FROZEN_AFTER_S
        elif now_s - max(self._changed_s, self._opened_s) >= FROZEN_AFTER_S + self._thaw_interval_s:
            # Ever more rarely, since the door is blind while the camera opens.
            self._thaw_interval_s = min(2 * self._thaw_interval_s, MAX_THAW_INTERVAL_S)
            self._opened_s, self._needs_thaw = now_s, True
        self._heard_s = self._frame_s = self._returned_s = now_s
        self._previous, self._failure = frame, None
        return is_new

    def replace_hung_thread(self) -> None:
        """A call that hangs in a driver cannot be interrupted, so its thread is left behind."""
        now_s = self._clock()
        if now_s - self._returned_s < HUNG_AFTER_S:
            return
        self._returned_s = now_s
        self._hung = [thread for thread in (*self._hung, self._thread) if thread.is_alive()]
        if len(self._hung) >= MAX_HUNG_THREADS:
            raise DoorfaceError("the camera's driver hangs again and again; stopping, so that a new process can try")
        self.start()

    def _is_current(self) -> bool:
        return threading.current_thread() is self._thread and not self._closing.is_set()

    def _keep_open(self) -> None:
        while self._is_current():
            state = CameraState.ABSENT
            try:
                opened = self._open_camera()
                state, self._opened_s, self._needs_thaw = CameraState.NO_FRAMES, self._clock(), False
                try:
                    self._drain(opened)
                finally:
                    with suppress(Exception):
                        opened.close()
            except Exception as error:  # The libraries raise what they like, and each deserves another try.
                if self._is_current():
                    is_ours = isinstance(error, DoorfaceError)
                    self._failure = Health(state, str(error) if is_ours else f"the camera failed: {error!r}")
            if self._is_current():
                self._returned_s = self._clock()
            if self._failure:
                self._closing.wait(REOPEN_INTERVAL_S)


def _is_repeat(frame: Frame, previous: Frame) -> bool:
    pixels, earlier = frame.picture.stored, previous.picture.stored
    sample = pixels[::16, ::16]
    if not np.array_equal(sample, earlier[::16, ::16]) or frame.picture.to_grey(sample).max() < BLACK_LEVEL:
        return False
    return np.array_equal(pixels, earlier)
