"""Kumar's frame skip, taken into the decoder: while nothing happens, only key frames are decoded.

The packets since the last key frame are held. If the next one shows a change, they are decoded after all, and their
frames come out first, in order and with their own times. A visit that is shorter than the time between two key frames
could fall between them, so the stream is never left unseen for more than MAX_UNSEEN_S.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from av import VideoFrame

from doorface.cameras.decoder import Decoder, display_size, to_frame
from doorface.cameras.freshness import MAX_AGE_S
from doorface.cameras.network.activity import PacketGrowth, SceneChange
from doorface.cameras.network.connection import DatedPacket
from doorface.cameras.settings import CameraSettings
from doorface.vision.gate.flicker import WINDOW_S, Flicker
from doorface.vision.model.arrays import Image
from doorface.vision.model.frame import Frame
from doorface.vision.model.timing import is_due

MAX_UNSEEN_S = 2.0
# Key frames that are meant to be MAX_UNSEEN_S apart come a little unevenly.
KEY_JITTER_S = 0.1
# A key frame is passed over if the next one will do, as in MJPEG, which has nothing else.
MIN_KEY_INTERVAL_S = 0.5
COMPARE_INTERVAL_S = 0.2
AWAKE_S = 2.0
# So long may catching up take before its packets count as a backlog.
CATCH_UP_S = 2.0
MAX_IDLE_BACKLOG_S = 5.0
DARK_LEVEL = 32
PROBE_INTERVAL_S = 4.0
MAX_WAITING_PACKETS = 2000
TICKS_PER_S = 1_000_000
ROUNDING_S = 0.001


class _Queued(NamedTuple):
    dated: DatedPacket
    next_key_s: float
    """When the next key frame is expected."""
    has_grown: bool


class SkippingDecoder:
    """`put` belongs to the connection's thread, and the rest to the reader's.

    `key_decoder` decodes key frames alone, so that `decoder` can go on from where it stopped.
    """

    def __init__(
        self, decoder: Decoder, key_decoder: Decoder, settings: CameraSettings, clock: Callable[[], float]
    ) -> None:
        self._decoder, self._key_decoder, self._settings, self._clock = decoder, key_decoder, settings, clock
        # Nothing is predicted from its pictures, so their blocks need no smoothing.
        key_decoder.context.options = {**key_decoder.context.options, "skip_loop_filter": "all"}
        self._received: deque[_Queued] = deque(maxlen=MAX_WAITING_PACKETS)
        self._waiting: deque[_Queued] = deque()
        self._held: list[_Queued] = []
        self._ready: deque[Frame] = deque()
        self._change, self._growth, self._flicker = SceneChange(settings.zone), PacketGrowth(), Flicker()
        self._key_s, self.next_key_s = -math.inf, math.inf
        self._seen_s = self._compared_s = self._undated_s = self._probed_s = self._woke_s = -math.inf
        self._awake_until_s = self._decode_until_s = -math.inf
        self._key_thumbnail: Image | None = None
        self._pixel_aspect: float | None = None
        self.is_idle = False

    def put(self, dated: DatedPacket) -> bool:
        """Returns whether the packet is urgent. Most of an idle stream's are only going to be held."""
        if dated.is_key:
            # The first interval is unknown, and so infinite.
            self._key_s, self.next_key_s = dated.time_s, 2 * dated.time_s - self._key_s
        # The frame carries its time through the decoder, which may reorder.
        dated.packet.pts, dated.packet.dts = round(dated.time_s * TICKS_PER_S), None
        has_grown = self._growth.has_grown(dated.packet.size, dated.is_key)
        self._received.append(_Queued(dated, self.next_key_s, has_grown))
        return dated.is_key or has_grown or not self._held

    @property
    def has_work(self) -> bool:
        return bool(self._received or self._waiting or self._ready)

    def step(self, is_busy: bool) -> Frame | None:
        """Deals with one packet at most, and returns the next frame if there is one."""
        while self._received:
            self._waiting.append(self._received.popleft())
        if self._waiting and not self._ready:
            self._drop_backlog()
            self._take(self._waiting.popleft(), is_busy)
        return self._ready.popleft() if self._ready else None

    def _drop_backlog(self) -> None:
        """Goes on from the newest key frame, if the decoder has fallen behind."""
        now_s = self._clock()
        may_be_late = self.is_idle or now_s - self._woke_s < CATCH_UP_S
        if now_s - self._waiting[0].dated.time_s <= (MAX_IDLE_BACKLOG_S if may_be_late else MAX_AGE_S):
            return
        if newest := max((index for index, each in enumerate(self._waiting) if each.dated.is_key), default=0):
            for _ in range(newest):
                self._waiting.popleft()
            self._held.clear()

    def _take(self, item: _Queued, is_busy: bool) -> None:
        dated, next_key_s, has_grown = item
        if not dated.is_dated:
            self._undated_s = max(self._undated_s, dated.time_s)
        if has_grown:
            self._stay_awake(dated.time_s)
        self.is_idle = not is_busy and dated.time_s >= self._awake_until_s
        may_skip = self.is_idle and dated.time_s >= self._decode_until_s
        if may_skip and dated.is_key and next_key_s - self._seen_s > MIN_KEY_INTERVAL_S:
            self._take_key_frame(item)
        elif may_skip and self._can_wait(item):
            self._held.append(item)
        elif self._held:
            self._catch_up(item)
        else:
            for decoded in self._decoder.decode(dated.packet):
                self._take_frame(self._frame(decoded, self._decoder))

    def _can_wait(self, item: _Queued) -> bool:
        """Whether the next key frame will come soon enough, and is not overdue."""
        next_key_s = item.next_key_s - (KEY_JITTER_S if self._held else 0)
        return max(item.dated.time_s, next_key_s) - self._seen_s < MAX_UNSEEN_S

    def _take_key_frame(self, item: _Queued) -> None:
        decoded = self._key_decoder.decode(item.dated.packet) + self._key_decoder.finish()
        frame = self._frame(decoded[-1], self._key_decoder) if decoded else None
        if not frame or self._change.has_changed(frame):
            self._stay_awake(item.dated.time_s)
            self._catch_up(item)
            return
        self._held = [item]
        self._seen_s = frame.time_s
        self._ready.append(frame)
        # Key frames can keep step with a strobe's dark phase. And equal ones do not show that the camera is frozen.
        is_repeat = self._key_thumbnail is not None and np.array_equal(frame.thumbnail, self._key_thumbnail)
        self._key_thumbnail = frame.thumbnail
        if (is_repeat or frame.thumbnail.mean() < DARK_LEVEL) and is_due(
            frame.time_s, self._probed_s, PROBE_INTERVAL_S
        ):
            self._probed_s, self._decode_until_s = frame.time_s, frame.time_s + WINDOW_S

    def _catch_up(self, item: _Queued) -> None:
        self._held.append(item)
        self._waiting.extendleft(reversed(self._held))
        self._decode_until_s = max(self._decode_until_s, *(each.dated.time_s + ROUNDING_S for each in self._held))
        self._held, self._woke_s = [], self._clock()

    def _take_frame(self, frame: Frame) -> None:
        if self._flicker.is_dark(frame):
            self._stay_awake(frame.time_s)
            return
        if is_due(frame.time_s, self._compared_s, COMPARE_INTERVAL_S) or frame.time_s < self._decode_until_s:
            self._compared_s = frame.time_s
            if self._change.has_changed(frame):
                self._stay_awake(frame.time_s)
        self._seen_s = max(self._seen_s, frame.time_s)
        self._ready.append(frame)

    def _stay_awake(self, time_s: float) -> None:
        self._awake_until_s = max(self._awake_until_s, time_s + AWAKE_S)

    def _frame(self, decoded: VideoFrame, decoder: Decoder) -> Frame:
        self._pixel_aspect = float(decoder.context.sample_aspect_ratio or 0) or self._pixel_aspect
        size = display_size(decoded, self._pixel_aspect, self._settings.pixel_aspect)
        time_s = (decoded.pts or 0) / TICKS_PER_S
        frame = to_frame(decoded, time_s, size, self._settings.rotation_deg)
        return frame if time_s > self._undated_s + ROUNDING_S else replace(frame, is_fresh=False)
