"""Kumar's frame skip, taken into the decoder: while nobody is there, only key frames are decoded.

The packets since the last key frame are held. If the next one shows a face or something new, they are decoded after
all, and their frames come out first, in order and with their own times. A visit that is shorter than the time between
two key frames could fall between them, so the stream is never left unseen for more than MAX_UNSEEN_S.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from av import VideoFrame
from av.video.frame import PictureType

from doorface.cameras.camera import FaceSearch
from doorface.cameras.decoder import Decoder, display_size, to_frame
from doorface.cameras.freshness import MAX_AGE_S
from doorface.cameras.network.activity import Activity, PacketGrowth
from doorface.cameras.network.connection import DatedPacket
from doorface.cameras.network.key_frames import KEY_JITTER_S, MAX_UNSEEN_S, KeyFrames
from doorface.cameras.settings import CameraSettings
from doorface.vision.gate.flicker import WINDOW_S, Flicker
from doorface.vision.model.arrays import Image
from doorface.vision.model.frame import Frame
from doorface.vision.model.timing import is_due

# A key frame is passed over if the next one will do, as in MJPEG, which has nothing else.
MIN_KEY_INTERVAL_S = 0.5
COMPARE_INTERVAL_S = 0.2
AWAKE_S = 2.0
# Catching up may take this long before its packets count as a backlog.
CATCH_UP_S = 2.0
MAX_IDLE_BACKLOG_S = 5.0
DARK_LEVEL = 32
PROBE_INTERVAL_S = 4.0
# Two probes settle whether a camera whose key frames are all equal is frozen.
SETTLED_AFTER_S, SETTLED_PROBE_INTERVAL_S = 9.0, 60.0
MAX_WAITING_PACKETS = 2000
TICKS_PER_S = 1_000_000
ROUNDING_S = 0.001


class _Queued(NamedTuple):
    dated: DatedPacket
    next_key_s: float
    growth: float


class SkippingDecoder:
    """`put` belongs to the connection's thread, and the rest to the reader's."""

    def __init__(
        self,
        codec: str,
        extradata: bytes | None,
        settings: CameraSettings,
        finds_face: FaceSearch,
        clock: Callable[[], float],
    ) -> None:
        self._settings, self._finds_face, self._clock = settings, finds_face, clock
        # Key frames have a decoder of their own, so that the main one can go on from where it stopped.
        self._decoder, self._key_decoder = Decoder.named(codec, extradata), Decoder.named(codec, extradata)
        # Nothing is predicted from its pictures, so their blocks need no smoothing.
        self._key_decoder.context.options["skip_loop_filter"] = "all"
        self._received: deque[_Queued] = deque(maxlen=MAX_WAITING_PACKETS)
        self._waiting: deque[_Queued] = deque()
        self._held: list[_Queued] = []
        self._ready: deque[Frame] = deque()
        self._activity, self._growth, self._flicker = Activity(settings.zone), PacketGrowth(), Flicker()
        self._seen_s = self._compared_s = self._undated_s = self._probed_s = self._woke_s = -math.inf
        self._awake_until_s = self._decode_until_s = self._key_changed_s = -math.inf
        self._key_thumbnail: Image | None = None
        self._pixel_aspect: float | None = None
        self._key_pts: int | None = None
        self._first_s = math.inf
        self.key_frames = KeyFrames(codec)
        self.is_idle = False
        self.blind_s = 0.0
        """For how long packets have come and given no picture."""

    @property
    def decoded_packets(self) -> int:
        return self._decoder.packets + self._key_decoder.packets

    @property
    def has_work(self) -> bool:
        return bool(self._received or self._waiting or self._ready)

    def put(self, dated: DatedPacket) -> bool:
        """Returns whether the packet is urgent. Most of an idle stream's are only going to be held."""
        packet, is_key = dated.packet, dated.is_key
        self.key_frames.note_packet(dated.time_s, is_key)
        # The frame carries its time through the decoder, which may reorder.
        packet.pts, packet.dts = round(dated.time_s * TICKS_PER_S), None
        growth = self._growth.growth(packet.size, is_key)
        self._received.append(_Queued(dated, self.key_frames.next_s, growth))
        return is_key or not self._held or self._activity.is_unusual_growth(growth)

    def step(self, is_busy: bool) -> Frame | None:
        """Deals with one packet at most, and returns the next frame if there is one."""
        while self._received:
            self._waiting.append(self._received.popleft())
        if self._waiting and not self._ready:
            self._drop_backlog()
            self._take(self._waiting.popleft(), is_busy)
        return self._ready.popleft() if self._ready else None

    def hold(self) -> bool:
        """In place of `step`: decodes nothing, and keeps the packets from which the next frame can be decoded.

        Returns False where that cannot be done, as before the first picture, or without key frames.
        """
        if self._seen_s == -math.inf or self.key_frames.is_intra_refresh or len(self._held) >= MAX_WAITING_PACKETS:
            return False
        for queue in (self._waiting, self._received):
            while queue:
                item = queue.popleft()
                if item.dated.is_key:
                    self._held = []
                self._held.append(item)
        self._ready.clear()
        self.is_idle, self.blind_s, self._first_s = True, 0.0, math.inf
        return True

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
        dated, next_key_s, growth = item
        if not dated.is_dated:
            self._undated_s = max(self._undated_s, dated.time_s)
        self._activity.note_packet(growth, has_face=is_busy)
        if self._activity.is_unusual_growth(growth):
            self._stay_awake(dated.time_s)
        self.is_idle = not is_busy and dated.time_s >= self._awake_until_s
        may_skip = self.is_idle and dated.time_s >= self._decode_until_s and not self.key_frames.is_intra_refresh
        if may_skip and dated.is_key and next_key_s - self._seen_s > MIN_KEY_INTERVAL_S:
            self._take_key_frame(item)
        elif may_skip and self._can_wait(item):
            self._held.append(item)
        elif self._held:
            self._catch_up(item)
        else:
            self._decode(dated)
        self._first_s = min(self._first_s, dated.time_s)
        self.blind_s = dated.time_s - max(self._first_s, self._seen_s)

    def _can_wait(self, item: _Queued) -> bool:
        """Whether the next key frame will come soon enough, and is not overdue."""
        unseen_s = max(item.dated.time_s, item.next_key_s) - self._seen_s
        return unseen_s < MAX_UNSEEN_S + (KEY_JITTER_S if self._held else 0)

    def _take_key_frame(self, item: _Queued) -> None:
        decoded = self._key_decoder.decode(item.dated.packet) + self._key_decoder.finish()
        frame = self._frame(decoded[-1], self._key_decoder) if decoded else None
        if not frame or self._activity.shows_something_new(frame) or self._finds_face(frame):
            self._stay_awake(item.dated.time_s)
            self._catch_up(item)
            return
        self._held, self._seen_s = [item], frame.time_s
        is_repeat = self._key_thumbnail is not None and np.array_equal(frame.thumbnail, self._key_thumbnail)
        if not is_repeat:
            self._key_thumbnail, self._key_changed_s = frame.thumbnail, frame.time_s
        is_dark = frame.thumbnail.mean() < DARK_LEVEL
        if is_dark or not is_repeat:
            self._ready.append(frame)
        # Only the frames in between tell a strobe's dark phase from night, and a frozen camera from a still view.
        is_settled = not is_dark and frame.time_s - self._key_changed_s > SETTLED_AFTER_S
        interval_s = SETTLED_PROBE_INTERVAL_S if is_settled else PROBE_INTERVAL_S
        if (is_dark or is_repeat) and is_due(frame.time_s, self._probed_s, interval_s):
            self._probed_s, self._decode_until_s = frame.time_s, frame.time_s + WINDOW_S

    def _catch_up(self, item: _Queued) -> None:
        self._held.append(item)
        self._waiting.extendleft(reversed(self._held))
        self._decode_until_s = max(self._decode_until_s, *(each.dated.time_s + ROUNDING_S for each in self._held))
        self._held, self._woke_s = [], self._clock()

    def _decode(self, dated: DatedPacket) -> None:
        if dated.is_key:
            self._key_pts = dated.packet.pts
        for decoded in self._decoder.decode(dated.packet):
            if decoded.pts == self._key_pts or self._seen_s == -math.inf:
                self.key_frames.is_intra_refresh = decoded.pict_type != PictureType.I
            self._take_frame(self._frame(decoded, self._decoder))

    def _take_frame(self, frame: Frame) -> None:
        if self._flicker.is_dark(frame):
            self._stay_awake(frame.time_s)
            return
        self._seen_s = max(self._seen_s, frame.time_s)
        if is_due(frame.time_s, self._compared_s, COMPARE_INTERVAL_S) or frame.time_s < self._decode_until_s:
            self._compared_s = frame.time_s
            if self._activity.shows_something_new(frame):
                self._stay_awake(frame.time_s)
        elif self.is_idle:
            # It was decoded only because later frames are predicted from it, and no search would be due.
            return
        self._ready.append(frame)

    def _stay_awake(self, time_s: float) -> None:
        self._awake_until_s = max(self._awake_until_s, time_s + AWAKE_S)

    def _frame(self, decoded: VideoFrame, decoder: Decoder) -> Frame:
        self._pixel_aspect = float(decoder.context.sample_aspect_ratio or 0) or self._pixel_aspect
        size = display_size(decoded, self._pixel_aspect, self._settings.pixel_aspect)
        time_s = (decoded.pts or 0) / TICKS_PER_S
        frame = to_frame(decoded, time_s, size, self._settings.rotation_deg)
        return frame if time_s > self._undated_s + ROUNDING_S else replace(frame, is_fresh=False)
