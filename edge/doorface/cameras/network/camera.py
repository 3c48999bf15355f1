"""A network camera. Its thread only receives, so that arrival times are true however busy the reader is."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from doorface.cameras.camera import Camera, CameraState, FaceSearch, Health
from doorface.cameras.faults import Cause
from doorface.cameras.freshness import MAX_AGE_S, Freshness
from doorface.cameras.live import CLOSE_TIMEOUT_S
from doorface.cameras.network.connection import Connection
from doorface.cameras.network.frame_skip import SkippingDecoder
from doorface.cameras.network.key_frames import KEY_JITTER_S, SET_THE_INTERVAL
from doorface.cameras.rate_limit import RateLimit
from doorface.cameras.settings import CameraSettings
from doorface.cameras.supervisor import SILENT_AFTER_S, Supervisor
from doorface.vision.model.frame import Frame

# A backlog that lies in the network or the camera can be dropped only by connecting again.
LATE_S = 0.7 * MAX_AGE_S
RECONNECT_AFTER_S = 6.0
LATE_LOG_INTERVAL_S = 600.0
# Waking for each packet would be half of an idle door's work, so they gather in the socket for a while. That stops
# shortly before each key frame, and the packets that then come promptly keep the stream's clock true.
BATCH_S, PROMPT_S = 0.2, 0.03
# A smart codec may leave 20 s between key frames. A longer wait for a picture is a fault.
MAX_BLIND_S = 30.0

NO_KEY_FRAME = f"the camera is sending, but no key frame has come yet; {SET_THE_INTERVAL}, and switch off intra refresh"
UNDECODABLE = (
    "the camera is sending, but its video cannot be decoded;"
    " in its video settings, choose H.264 or H.265, and switch off any stream encryption"
)

log = logging.getLogger(__name__)


class NetworkCamera(Camera):
    def __init__(
        self, connect: Callable[[], Connection], settings: CameraSettings, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._settings, self._clock = settings, clock
        self._arrived = threading.Event()
        self._decoder: SkippingDecoder | None = None
        self._is_busy = True
        self._finds_face: FaceSearch = lambda _: False
        self._rate, self._freshness = RateLimit(settings.max_fps), Freshness()
        self._latest_s = self._logged_s = -math.inf
        self._is_hurried = self._is_on_standby = False
        self._supervisor = Supervisor(connect, self._receive, clock)
        self._supervisor.start()

    def read(self, timeout_s: float) -> Frame | None:
        """Returns the next frame. Held frames come first and in order, since they may show a whole visit."""
        self._supervisor.replace_hung_thread()
        if self._is_on_standby and self._decoder and self._decoder.hold():
            return None
        deadline_s = self._clock() + timeout_s
        while True:
            self._arrived.clear()
            decoder = self._decoder
            if (frame := decoder and decoder.step(self._is_busy)) and self._is_wanted(frame):
                return self._freshness.judged(frame, self._clock())
            wait_s = deadline_s - self._clock()
            if wait_s <= 0 or not ((decoder and decoder.has_work) or self._arrived.wait(wait_s)):
                return None

    def health(self) -> Health:
        health, decoder = self._supervisor.health(), self._decoder
        if health.is_faulty or not decoder:
            return health
        if decoder.blind_s < SILENT_AFTER_S:
            return replace(health, advice=advice) if (advice := decoder.key_frames.advice) else health
        state = CameraState.STARTING if decoder.blind_s < MAX_BLIND_S else CameraState.NO_FRAMES
        if decoder.key_frames.has_come:
            return Health(state, UNDECODABLE, Cause.UNDECODABLE)
        return Health(state, NO_KEY_FRAME, Cause.NO_KEY_FRAME)

    def lag_s(self) -> float | None:
        return None if self.health().is_faulty else self._freshness.lag_s

    def set_busy(self, is_busy: bool) -> None:
        self._is_busy = is_busy

    def set_face_search(self, finds_face: FaceSearch) -> None:
        self._finds_face = finds_face

    def hurry(self, is_hurried: bool) -> None:
        self._is_hurried = is_hurried

    def stand_by(self, is_on_standby: bool) -> None:
        self._is_on_standby = is_on_standby

    def close(self) -> None:
        self._supervisor.close(CLOSE_TIMEOUT_S)

    def _is_wanted(self, frame: Frame) -> bool:
        """Whether to pass a frame on. Catching up starts at a key frame that was seen, so older frames are dropped."""
        if frame.time_s <= self._latest_s or not (self._rate.admits(frame.time_s) or self._is_hurried):
            return False
        self._latest_s = frame.time_s
        return self._supervisor.accepts(frame)

    def _receive(self, connection: Connection) -> None:
        self._decoder = decoder = SkippingDecoder(
            connection.codec, connection.extradata, self._settings, lambda frame: self._finds_face(frame), self._clock
        )
        keys = decoder.key_frames
        late_since_s = math.inf
        while self._supervisor.is_wanted:
            dated = connection.receive(decoder.is_idle)
            if not self._supervisor.is_wanted:
                return
            self._supervisor.note_arrival(keys.gap_s)
            now_s = self._clock()
            if decoder.put(dated) and not self._is_on_standby:
                self._arrived.set()
            elif dated.is_dated and now_s - dated.time_s < PROMPT_S:
                time.sleep(max(0.0, min(BATCH_S, keys.next_s - KEY_JITTER_S - now_s)))
            late_since_s = min(late_since_s, now_s) if now_s - dated.time_s > LATE_S else math.inf
            if now_s - late_since_s >= RECONNECT_AFTER_S:
                self._note_lag(now_s, now_s - dated.time_s)
                return

    def _note_lag(self, now_s: float, lag_s: float) -> None:
        if now_s - self._logged_s >= LATE_LOG_INTERVAL_S:
            self._logged_s = now_s
            log.warning("camera: pictures arrive %.1f s late; connecting again to drop the backlog", lag_s)
