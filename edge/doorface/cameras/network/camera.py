"""A network camera. Its thread only receives, so that arrival times are true however busy the reader is."""

import logging
import math
import threading
import time
from collections.abc import Callable

from doorface.cameras.camera import Camera, Health
from doorface.cameras.freshness import MAX_AGE_S, Freshness
from doorface.cameras.live import CLOSE_TIMEOUT_S
from doorface.cameras.network.connection import Connection
from doorface.cameras.network.frame_skip import SkippingDecoder
from doorface.cameras.network.hardware import best_decoder, software_decoder
from doorface.cameras.rate_limit import RateLimit
from doorface.cameras.settings import CameraSettings
from doorface.cameras.supervisor import Supervisor
from doorface.vision.model.frame import Frame

# A backlog that lies in the network or the camera can be dropped only by connecting again.
LATE_S = 0.7 * MAX_AGE_S
RECONNECT_AFTER_S = 6.0
LATE_LOG_INTERVAL_S = 600.0
# Waking for each packet would be half of an idle door's work, so they gather in the socket for a while. Each batch
# ends with a packet that came promptly, which keeps the stream's clock true.
BATCH_S, PROMPT_S = 0.2, 0.03

log = logging.getLogger(__name__)


class NetworkCamera(Camera):
    def __init__(
        self, connect: Callable[[], Connection], settings: CameraSettings, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._settings, self._clock = settings, clock
        self._arrived = threading.Event()
        self._decoder: SkippingDecoder | None = None
        self._is_busy = True
        self._rate, self._freshness = RateLimit(settings.max_fps), Freshness()
        self._latest_s = self._logged_s = -math.inf
        self._is_hurried = False
        self._supervisor = Supervisor(connect, self._receive, clock)
        self._supervisor.start()

    def read(self, timeout_s: float) -> Frame | None:
        """Frames come in order, since those that are caught up on may show a whole visit."""
        self._supervisor.replace_hung_thread()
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
        return self._supervisor.health()

    def lag_s(self) -> float | None:
        return None if self.health().is_faulty else self._freshness.lag_s

    def set_busy(self, is_busy: bool) -> None:
        self._is_busy = is_busy

    def hurry(self, is_hurried: bool) -> None:
        self._is_hurried = is_hurried

    def close(self) -> None:
        self._supervisor.close(CLOSE_TIMEOUT_S)

    def _is_wanted(self, frame: Frame) -> bool:
        """Time never goes back, although catching up starts from a key frame that has been seen."""
        if frame.time_s <= self._latest_s or not (self._rate.admits(frame.time_s) or self._is_hurried):
            return False
        self._latest_s = frame.time_s
        return self._supervisor.accepts(frame)

    def _receive(self, connection: Connection) -> None:
        codec = connection.codec, connection.extradata
        main = best_decoder(*codec) if self._settings.hardware_decoding else software_decoder(*codec)
        self._decoder = decoder = SkippingDecoder(main, software_decoder(*codec), self._settings, self._clock)
        late_since_s = math.inf
        while self._supervisor.is_wanted:
            dated = connection.receive(decoder.is_idle)
            if not self._supervisor.is_wanted:
                return
            self._supervisor.note_packet()
            now_s = self._clock()
            if decoder.put(dated):
                self._arrived.set()
            elif dated.is_dated and now_s - dated.time_s < PROMPT_S and decoder.next_key_s - now_s > 1.5 * BATCH_S:
                time.sleep(BATCH_S)
            late_since_s = min(late_since_s, now_s) if now_s - dated.time_s > LATE_S else math.inf
            if now_s - late_since_s >= RECONNECT_AFTER_S:
                self._note_lag(now_s, now_s - dated.time_s)
                return

    def _note_lag(self, now_s: float, lag_s: float) -> None:
        if now_s - self._logged_s >= LATE_LOG_INTERVAL_S:
            self._logged_s = now_s
            log.warning("camera: pictures arrive %.1f s late; connecting again to drop the backlog", lag_s)
