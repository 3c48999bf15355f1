"""Keeps a real camera going: reads it in a thread, judges its health, and opens it again after any fault."""

import logging
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, Protocol, TypeVar

import numpy as np

from doorface.cameras.camera import HEALTHY, CameraState, Health
from doorface.cameras.faults import CameraError, Cause
from doorface.cameras.settings import CAMERA_THREAD
from doorface.errors import DoorfaceError
from doorface.vision.model.frame import Frame

SILENT_AFTER_S = 3.0
SLOW_START_S = 8.0
# A still view can decode to equal frames from one key frame to the next, so a frozen camera must repeat several.
FROZEN_AFTER_S, FROZEN_AFTER_KEY_FRAMES = 6.0, 3
REOPEN_INTERVAL_S = 1.0
# Some cameras lock an address out for half an hour after five failed logins. The last wait outlasts such a lock.
LOGIN_WAITS_S = (30.0, 300.0, 1860.0)
MAX_THAW_INTERVAL_S = 300.0
# Longer than any driver's own timeout.
HUNG_AFTER_S = 20.0
MAX_HUNG_THREADS = 3
# An unlit porch gives equal frames from a healthy camera.
BLACK_LEVEL = 24

FROZEN = Health(CameraState.FROZEN, "the camera repeats one picture; if that lasts, switch it off and on", Cause.FROZEN)
SILENT = Health(
    CameraState.NO_FRAMES, "the camera sends no pictures; check its cable or network, and power", Cause.SILENT
)
UNANSWERED = Health(
    CameraState.NO_FRAMES,
    "the camera does not answer; check that it is on and connected, and its address",
    Cause.UNREACHABLE,
)

log = logging.getLogger(__name__)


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
        self._needs_thaw = self._has_opened = False
        self._key_gap_s = 0.0
        self._refused_logins = 0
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
        frozen_after_s = max(FROZEN_AFTER_S, FROZEN_AFTER_KEY_FRAMES * self._key_gap_s)
        if self._clock() - self._changed_s >= frozen_after_s and self._frame_s - self._changed_s >= SILENT_AFTER_S:
            return FROZEN
        if self.silence_s >= (SILENT_AFTER_S if self.has_had_frame else SLOW_START_S):
            return SILENT if self._has_opened else UNANSWERED
        return HEALTHY if self.has_had_frame else Health(CameraState.STARTING)

    def note_arrival(self, key_gap_s: float = 0.0) -> None:
        """Tells that a frame or a packet has come. A stream also tells how far apart its key frames are."""
        self._heard_s = self._returned_s = self._clock()
        self._failure, self._key_gap_s = None, key_gap_s

    def accepts(self, frame: Frame) -> bool:
        """Whether a frame is new. A repeated one would count as many views of a face."""
        is_new = self._previous is None or not _is_repeat(frame, self._previous)
        now_s = self._clock()
        if is_new:
            self._changed_s, self._thaw_interval_s = now_s, FROZEN_AFTER_S
        elif self._is_thaw_due(now_s):
            # Ever more rarely, since the door is blind while the camera opens.
            self._thaw_interval_s = min(2 * self._thaw_interval_s, MAX_THAW_INTERVAL_S)
            self._opened_s, self._needs_thaw = now_s, True
        self._previous, self._frame_s = frame, now_s
        return is_new

    def replace_hung_thread(self) -> None:
        """Starts a new thread if the old one hangs. A driver's call cannot be interrupted, so that one is abandoned."""
        now_s = self._clock()
        if now_s - self._returned_s < HUNG_AFTER_S:
            return
        self._returned_s = now_s
        self._hung = [thread for thread in (*self._hung, self._thread) if thread.is_alive()]
        if len(self._hung) >= MAX_HUNG_THREADS:
            raise DoorfaceError("the camera's driver hangs again and again; stopping, so that a new process can try")
        self.start()

    def _is_thaw_due(self, now_s: float) -> bool:
        """Whether to reopen a frozen camera. Not if key frames are far apart: it would be blind until the next."""
        repeated_s = now_s - max(self._changed_s, self._opened_s)
        return repeated_s >= FROZEN_AFTER_S + self._thaw_interval_s and self._key_gap_s < SILENT_AFTER_S

    def _is_current(self) -> bool:
        return threading.current_thread() is self._thread and not self._closing.is_set()

    def _keep_open(self) -> None:
        while self._is_current():
            state = CameraState.ABSENT
            try:
                opened = self._open_camera()
                state, self._opened_s, self._needs_thaw = CameraState.NO_FRAMES, self._clock(), False
                self._has_opened, self._refused_logins = True, 0
                try:
                    self._drain(opened)
                finally:
                    with suppress(Exception):
                        opened.close()
            except Exception as error:  # The camera libraries raise many kinds of error, and any may be temporary.
                if self._is_current():
                    problem = str(error) if isinstance(error, DoorfaceError) else f"the camera failed: {error!r}"
                    self._failure = Health(
                        state, problem, error.cause if isinstance(error, CameraError) else Cause.OTHER
                    )
            if self._is_current():
                self._wait_to_reopen()

    def _wait_to_reopen(self) -> None:
        cause = self._failure and self._failure.cause
        wait_s = REOPEN_INTERVAL_S if cause else 0.0
        if cause is Cause.LOGIN:
            wait_s = LOGIN_WAITS_S[min(self._refused_logins, len(LOGIN_WAITS_S) - 1)]
            self._refused_logins += 1
            log.warning("camera: the login was refused; the next try is in %.0f s, or when the door restarts", wait_s)
        elif cause is Cause.LOGIN_METHOD:
            wait_s = LOGIN_WAITS_S[0]
        # A thread that waits on purpose is not hung.
        self._returned_s = self._clock() + wait_s
        self._closing.wait(wait_s)


def _is_repeat(frame: Frame, previous: Frame) -> bool:
    pixels, earlier = frame.picture.stored, previous.picture.stored
    sample = pixels[::16, ::16]
    if not np.array_equal(sample, earlier[::16, ::16]) or frame.picture.to_grey(sample).max() < BLACK_LEVEL:
        return False
    return np.array_equal(pixels, earlier)
