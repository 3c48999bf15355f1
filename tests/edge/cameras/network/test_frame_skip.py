"""Key-frame-only decoding, on real H.264 and H.265 packets and a scripted clock."""

from itertools import pairwise

import av
import cv2
import numpy as np
import pytest

from clock import Clock
from doorface.cameras.freshness import Freshness
from doorface.cameras.network.connection import DatedPacket
from doorface.cameras.network.frame_skip import SkippingDecoder
from doorface.cameras.network.key_frames import INTRA_REFRESH, TOO_FREQUENT, TOO_RARE, KeyFrames
from doorface.cameras.settings import CameraSettings
from doorface.vision.model.box import Box
from measure import weather
from streams import FPS, VISITOR, encode, porch, shows_visitor

CONSTANT = {"b": "200k", "maxrate": "200k", "bufsize": "15k", "x264-params": "scenecut=0:nal-hrd=cbr"}
KINDS = {
    "constant": CONSTANT,
    "variable": {"crf": "26"},
    "b-frames": CONSTANT | {"bf": "2"},
    "h265": {"codec": "libx265", "b": "100k"},
}


class Watched:
    """Plays a file's packets to a decoder at their own pace. `frames` holds (when it came out, the frame)."""

    def __init__(self, path, settings=None, is_busy=lambda _: False, packet_cost_s=0.0, finds_face=lambda _: False):
        self.clock, self.frames, freshness = Clock(), [], Freshness()
        with av.open(str(path)) as container:
            context = container.streams.video[0].codec_context
            codec = context.name, context.extradata
            packets = [packet for packet in container.demux() if packet.size]
        decoder = SkippingDecoder(*codec, settings or CameraSettings(), finds_face, self.clock)
        times_s = [float(packet.pts * packet.time_base) for packet in packets]
        for packet, time_s, next_s in zip(packets, times_s, [*times_s[1:], times_s[-1] + 1], strict=True):
            self.clock.now_s = max(self.clock(), time_s)
            decoder.put(DatedPacket(packet, time_s, True))
            while decoder.has_work and self.clock() <= max(time_s, next_s):
                frame = decoder.step(is_busy(time_s) or bool(self.frames and finds_face(self.frames[-1][1])))
                self.clock.sleep(packet_cost_s)
                if frame:
                    self.frames.append((self.clock(), freshness.judged(frame, self.clock())))
        self.decoded, self.packets, self.advice = decoder.decoded_packets, len(packets), decoder.key_frames.advice

    def times_s(self, since_s=0):
        return [round(frame.time_s, 2) for _, frame in self.frames if frame.time_s >= since_s]

    def visitor_frames(self):
        """When each frame that shows the visitor first came out, by its number."""
        return {round(frame.time_s * FPS): at_s for at_s, frame in self.frames[::-1] if shows_visitor(frame)}


@pytest.fixture
def film(tmp_path):
    return lambda picture, seconds, **options: encode(
        tmp_path / "stream.mp4", map(picture, range(seconds * FPS)), **options
    )


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_porch_is_seen_through_its_key_frames_alone(film, kind):
    watched = Watched(film(porch, 21, **KINDS[kind]))
    assert watched.times_s(since_s=5) == list(range(6, 21, 2))
    assert watched.decoded < 5 * FPS + 8


def test_every_frame_is_decoded_while_the_pipeline_follows_a_face(film):
    assert len(Watched(film(porch, 8), is_busy=lambda _: True).frames) == 8 * FPS


@pytest.mark.parametrize(
    ("kind", "key_interval_s"),
    [*(("constant", each) for each in (1, 2, 2.4, 4, 10)), ("variable", 2), ("b-frames", 2), ("h265", 2)],
)
def test_no_visit_of_two_seconds_is_lost_at_any_phase_or_seen_over_two_seconds_late(film, kind, key_interval_s):
    starts = [round((12 + 8.5 * visit) * FPS) for visit in range(4)]
    present = {start + index for start in starts for index in range(2 * FPS)}
    video = film(lambda index: porch(index, index in present), 42, key_interval_s=key_interval_s, **KINDS[kind])
    watched = Watched(video, finds_face=shows_visitor)
    seen = watched.visitor_frames()
    # While it decodes for want of key frames, an idle decoder passes on only as many frames as are searched.
    unsearched = {start + index for start in starts for index in (0, 1, 2)} if key_interval_s > 2 else set()
    assert seen.keys() | unsearched == present
    reordering_s = 0 if kind in ("constant", "variable") else 0.3
    assert max(at_s - index / FPS for index, at_s in seen.items()) <= 2 + reordering_s
    assert watched.decoded < watched.packets or key_interval_s > 2


def test_with_key_frames_far_apart_all_but_the_last_two_seconds_before_each_are_decoded(film):
    times_s = Watched(film(porch, 21, key_interval_s=5, crf="26")).times_s(since_s=10)
    assert [later - earlier for earlier, later in pairwise(times_s) if later - earlier > 0.3] == [
        pytest.approx(2, abs=0.1)
    ] * 2


def test_catching_up_never_passes_an_old_frame_off_as_fresh(film, monkeypatch):
    monkeypatch.setattr("doorface.cameras.network.activity.MIN_GROWTH", 100)
    watched = Watched(film(lambda index: porch(index, index > 8 * FPS), 12))
    visitor = [(at_s - frame.time_s, frame.is_fresh) for at_s, frame in watched.frames if shows_visitor(frame)]
    assert visitor[0] == (pytest.approx(2 - 1 / FPS), False)
    assert all(is_fresh == (age_s <= 1) for age_s, is_fresh in visitor)


def test_growing_packets_wake_the_decoder_before_the_next_key_frame(film):
    def walking(index):
        return cv2.circle(porch(index, True), (index * 9 % 99, 99), 40, 0, 9) if index >= 8.4 * FPS else porch(index)

    seen = Watched(film(walking, 12, crf="26")).visitor_frames()
    assert seen[min(seen)] - min(seen) / FPS < 0.3


def test_a_change_outside_the_zone_is_left_undecoded(film, monkeypatch):
    monkeypatch.setattr("doorface.cameras.network.activity.MIN_GROWTH", 100)
    video = film(lambda index: porch(index, index // 20 % 2), 15)
    assert Watched(video, CameraSettings(zone=Box(0, 0, 0.3, 1))).times_s(since_s=5) == [6, 8, 10, 12, 14]


def test_a_clock_drawn_on_the_picture_is_soon_ignored_and_a_visitor_is_not(film):
    def stamped(index):
        return cv2.putText(porch(index, index >= 37 * FPS), f"08:15:{index // FPS:02}", (9, 16), 0, 0.35, 255)

    watched = Watched(film(stamped, 40, crf="26"))
    assert [time_s for time_s in watched.times_s(since_s=21) if time_s < 36] == list(range(22, 36, 2))
    assert min(watched.visitor_frames()) == 37 * FPS


@pytest.mark.parametrize("starts_s", [0, 7])
def test_key_frames_that_keep_step_with_a_strobe_hide_nobody(film, starts_s, monkeypatch):
    monkeypatch.setattr("doorface.cameras.network.activity.MIN_GROWTH", 1000)

    def strobed(index):
        return porch(index, 15 * FPS <= index < 17 * FPS, 1 if index % 3 == 1 and index > starts_s * FPS else 0.01)

    assert len(Watched(film(strobed, 19)).visitor_frames()) == 2 * FPS // 3


def test_a_decoder_that_cannot_keep_up_drops_its_backlog(film):
    watched = Watched(film(porch, 40), is_busy=lambda _: True, packet_cost_s=2.5 / FPS)
    assert max(at_s - frame.time_s for at_s, frame in watched.frames) < 2.3
    assert any(frame.is_fresh for at_s, frame in watched.frames if at_s > 35)


def test_a_view_that_never_changes_is_soon_probed_only_rarely(film):
    watched = Watched(film(lambda index: porch(index % (2 * FPS)), 40, qp="20"))
    assert watched.times_s(since_s=13) == [] and watched.decoded < watched.packets / 6


def weathered(kind, visitor=lambda image, time_s: None):
    paint = kind(cv2.cvtColor(porch(0), cv2.COLOR_GRAY2BGR), np.random.default_rng(7))

    def picture(index):
        image = cv2.cvtColor(paint(index / FPS), cv2.COLOR_BGR2GRAY)
        visitor(image, index / FPS)
        return image

    return picture


def in_wind(index, has_visitor=False):
    """Broad bands of light and shade sweep over the visitor's place, and all round it."""
    image = porch(index)
    image[60:180, 100:230] = 100 + 90 * np.sin(np.arange(130) / 9 + index / 5)
    if has_visitor:
        image[VISITOR] = 235
    return image


@pytest.mark.parametrize("kind", [weather.bush, weather.flag, weather.rain, weather.cars])
def test_weather_is_soon_learned_and_someone_with_their_back_turned_still_wakes_the_decoder(film, kind):
    def walk_in(image, time_s):
        if time_s >= 35:
            cv2.ellipse(image, (160, 160), (25, 70), 0, 0, 360, 10, cv2.FILLED)

    times_s = Watched(film(weathered(kind, walk_in), 38, **CONSTANT)).times_s(since_s=14)
    # A car unlike those before it may still wake the decoder once.
    assert len([time_s for time_s in times_s if time_s < 34]) <= 10 + 4 * FPS * (kind is weather.cars)
    assert 35 in times_s


def test_where_the_picture_always_moves_a_face_wakes_the_decoder_and_no_frame_of_it_is_lost(film):
    starts = [round((16 + 8.5 * visit) * FPS) + 1 for visit in range(4)]
    present = {start + index for start in starts for index in range(2 * FPS)}
    video = film(lambda index: in_wind(index, index in present), 46, **CONSTANT)
    assert len(Watched(video).visitor_frames()) <= len(starts)
    watched = Watched(video, finds_face=shows_visitor)
    assert watched.visitor_frames().keys() == present
    assert max(at_s - index / FPS for index, at_s in watched.visitor_frames().items()) <= 2


@pytest.mark.parametrize(("has_face", "woken_visits"), [(True, 4), (False, 1)])
def test_those_who_walk_up_and_show_a_face_are_never_learned_as_weather(film, has_face, woken_visits):
    """Each walks for 3 s unrecognisable, from 9 s on and every 10 s, and is then followed for 1 s."""

    def walking(index):
        since_s = (index / FPS + 1) % 10
        is_there = index >= 9 * FPS and since_s < 4
        return cv2.circle(porch(index), (120 + round(20 * since_s), 99), 40, 0, -1) if is_there else porch(index)

    watched = Watched(film(walking, 44, **CONSTANT), is_busy=lambda time_s: has_face and 3 <= (time_s + 1) % 10 < 4)
    assert sum(start_s + 0.4 in watched.times_s() for start_s in (9, 19, 29, 39)) == woken_visits


def test_packets_that_often_grow_for_nothing_stop_waking_the_decoder(film):
    def passing(index):
        image = porch(index)
        if 5 <= index % (6 * FPS) < 25:
            image[:100, :100] = np.random.default_rng(index).integers(256, size=(100, 100))
        return image

    watched = Watched(film(passing, 40, crf="26"), CameraSettings(zone=Box(0.5, 0, 0.5, 1)))
    assert 6.6 in watched.times_s() and watched.times_s(since_s=20) == list(range(20, 40, 2))


def test_with_intra_refresh_an_empty_porch_is_passed_on_five_times_a_second_and_a_visitor_at_once(film):
    options = CONSTANT | {"intra-refresh": "1"}
    watched = Watched(film(lambda index: porch(index, index >= 11 * FPS), 13, **options))
    assert len([time_s for time_s in watched.times_s(since_s=6) if time_s < 10]) == 20
    assert min(watched.visitor_frames().values()) <= 11.2


@pytest.mark.parametrize("is_busy", [True, False])
@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"key_interval_s": 1}, None),
        ({"key_interval_s": 2, "bf": "2"}, None),
        ({"key_interval_s": 2, "codec": "libx265"}, None),
        ({"key_interval_s": 0.4}, TOO_FREQUENT),
        ({"key_interval_s": 3}, TOO_RARE),
        ({"key_interval_s": 60}, TOO_RARE),
        ({"key_interval_s": 1, "intra-refresh": "1"}, INTRA_REFRESH),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_setting_that_costs_cpu_is_named(film, options, advice, is_busy):
    assert Watched(film(porch, 7, **options), is_busy=lambda _: is_busy).advice == advice


@pytest.mark.parametrize(
    ("keys_s", "advice"),
    [((0, 2, 4, 8, 10, 12, 14), {None}), ((0, 2, 4, 7, 10, 13), {None, TOO_RARE}), ((0, 2), {None, TOO_RARE})],
)
def test_one_lost_key_frame_is_not_blamed_on_a_setting(keys_s, advice):
    key_frames, given = KeyFrames("h264"), set()
    for second in range(15):
        key_frames.note_packet(second, second in keys_s)
        given.add(key_frames.advice)
    assert given == advice


@pytest.mark.parametrize("is_dated", [True, False])
def test_on_standby_nothing_is_decoded_and_the_frames_that_follow_are_whole(film, is_dated):
    with av.open(str(film(lambda index: porch(index, index >= 9 * FPS), 40))) as container:
        context = container.streams.video[0].codec_context
        decoder = SkippingDecoder(context.name, context.extradata, CameraSettings(), lambda _: False, clock := Clock())
        packets = [packet for packet in container.demux() if packet.size]
    frames = []
    for index, packet in enumerate(packets):
        clock.now_s, is_wanted = index / FPS, index == len(packets) - 1
        decoder.put(DatedPacket(packet, clock(), is_dated or is_wanted))
        while decoder.has_work and (is_wanted or not decoder.hold()):
            frames.append(decoder.step(is_busy=is_wanted))
            assert decoder.blind_s < 1
    first, *caught_up, last = filter(None, frames)
    assert decoder.decoded_packets <= 2 * FPS + 2
    assert (first.time_s, caught_up[0].time_s, last.time_s) == pytest.approx((0, 38, clock()), abs=0.001)
    assert shows_visitor(last) and all(frame.is_fresh == is_dated for frame in caught_up)
