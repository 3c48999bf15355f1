"""The age of a stream's frames, on simulated links. The true age is always known here."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorface.cameras.freshness import MAX_AGE_S, Freshness
from doorface.cameras.network.stream_clock import StreamClock
from doorface.vision.model.frame import Frame

FPS, KEY_EVERY = 25, 50


def play(seconds, speed=lambda time_s: 20, stamp=lambda time_s: time_s, key_share=0.3, old_s=0, jitter_s=0):
    """Rows of (arrival, true age, whether fresh). `speed` is the link's, as a multiple of the stream's bit rate."""
    clock, rng, rows, free_s = StreamClock(), np.random.default_rng(0), [], 0.0
    for index in range(round(seconds * FPS)):
        taken_s, is_key = index / FPS - old_s, index % KEY_EVERY == 0
        size_s = KEY_EVERY / FPS * (key_share if is_key else (1 - key_share) / (KEY_EVERY - 1))
        free_s = max(free_s, taken_s + rng.uniform(0, jitter_s))
        while not speed(free_s):
            free_s += 0.01
        free_s += size_s / speed(free_s)
        dated_s = clock.date(stamp(taken_s) + 4711, free_s, is_key)
        rows.append((free_s, free_s - taken_s, clock.is_trusted and free_s - dated_s <= MAX_AGE_S))
    return rows


def oldest_fresh_s(rows):
    return max((age_s for _, age_s, is_fresh in rows if is_fresh), default=0)


def fresh_share(rows, since_s):
    return np.mean([is_fresh for time_s, _, is_fresh in rows if time_s >= since_s])


@pytest.mark.parametrize(("speed", "jitter_s"), [(20, 0), (20, 0.2), (1.5, 0)])
def test_a_link_that_keeps_pace_is_soon_trusted_and_stays_so(speed, jitter_s):
    assert fresh_share(play(60, lambda _: speed, jitter_s=jitter_s), since_s=4.5) == 1


def test_a_link_that_slows_down_gives_no_old_frame_as_fresh():
    rows = play(60, lambda time_s: 20 if time_s < 10 else 0.6)
    assert 0.5 < oldest_fresh_s(rows) < 1.1 and fresh_share(rows, since_s=14) == 0


@given(st.floats(0.2, 0.9), st.floats(0.05, 0.7), st.floats(0, 10))
def test_a_link_that_is_slow_from_the_start_is_never_trusted(speed, key_share, old_s):
    assert oldest_fresh_s(play(30, lambda _: speed, key_share=key_share, old_s=old_s)) == 0


@pytest.mark.parametrize("speed", [1.3, 20])
def test_old_frames_that_a_server_begins_with_are_not_fresh(speed):
    rows = play(60, lambda _: speed, old_s=8, key_share=0.1)
    assert oldest_fresh_s(rows) < 1 and fresh_share(rows, since_s=40) == 1


def test_the_burst_after_a_stall_is_stale_until_it_has_caught_up():
    rows = play(40, lambda time_s: 0 if 10 < time_s < 20 else 20)
    assert oldest_fresh_s(rows) < 1.1 and fresh_share(rows, since_s=21) == 1


@pytest.mark.parametrize("jump_s", [3600, 2, 0.3, -0.4, -2, -3600])
def test_a_camera_whose_clock_jumps_is_soon_trusted_again(jump_s):
    assert fresh_share(play(30, stamp=lambda time_s: time_s + jump_s * (time_s > 10)), since_s=14.5) == 1


@pytest.mark.parametrize("jump_s", [3600, 3, -3600])
def test_a_jump_does_not_hide_a_backlog(jump_s):
    def speed(time_s):
        return 20 if time_s < 10 else 0 if time_s < 15 else 1

    assert oldest_fresh_s(play(60, speed, lambda time_s: time_s + jump_s * (time_s > 20), key_share=0.02)) < 1.1


def with_strays(by_s, phase):
    """One frame in every 2 s is stamped wrongly. Phase 0 is the key frame."""
    return lambda time_s: time_s + by_s * (round(time_s * FPS) % KEY_EVERY == phase)


STRAYS = st.sampled_from([1, -1]).flatmap(lambda sign: st.floats(-0.7, 4.3).map(lambda power: sign * 10**power))


@given(STRAYS, st.sampled_from([0, 1, 30]))
def test_a_stray_timestamp_costs_no_other_frame(by_s, phase):
    rows = play(20, stamp=with_strays(by_s, phase))
    others = [row for index, row in enumerate(rows) if index % KEY_EVERY != phase]
    assert fresh_share(others, since_s=4.5) == 1


@given(STRAYS, st.sampled_from([0, 30]), st.sampled_from([0.6, 1]))
def test_stray_timestamps_hide_no_delay_and_are_not_fresh_themselves(by_s, phase, later_speed):
    def speed(time_s):
        return 20 if time_s < 10 else 0 if time_s < 12 else later_speed

    assert fresh_share(play(30, speed, with_strays(by_s, phase), key_share=0.02), since_s=11) == 0


@pytest.mark.parametrize("fps", [0.5, 1, 5])
def test_a_camera_with_few_frames_is_trusted(fps):
    clock = StreamClock()
    dated_s = [clock.date(99 + index / fps, index / fps, is_key=True) for index in range(30)]
    assert dated_s[2:] == pytest.approx(np.arange(2, 30) / fps) and clock.is_trusted


@pytest.mark.parametrize("joins_at", range(4))
def test_reordered_frames_are_no_strays(joins_at):
    clock, order = StreamClock(), [group + place for group in range(0, 200, 4) for place in (4, 2, 1, 3)][joins_at:]
    dated_s = [clock.date(number / 10, index / 10, is_key=True) for index, number in enumerate(order)]
    assert np.diff(dated_s[8:]) == pytest.approx(np.diff(order[8:]) / 10, abs=0.001) and clock.is_trusted


@pytest.mark.parametrize("rate", [0.999, 1.001, 1.01])
def test_drift_does_not_add_up_to_a_lag(rate):
    assert fresh_share(play(1500, stamp=lambda time_s: time_s * rate), since_s=5) == 1


def test_a_lasting_backlog_is_never_taken_for_drift():
    rows = play(1500, lambda time_s: 20 if time_s < 10 else 0 if time_s < 12 else 1, key_share=0.02)
    assert fresh_share(rows, since_s=13) == 0


def test_the_reported_lag_is_steady_and_ignores_catching_up():
    freshness, rng, seconds = Freshness(), np.random.default_rng(0), itertools.count(0, 0.1)

    def lags(ages_s, is_dated=True):
        reported = []
        for age_s, now_s in zip(ages_s, seconds, strict=False):
            freshness.judged(Frame(np.zeros((1, 1, 3), np.uint8), now_s - age_s, is_fresh=is_dated), now_s)
            reported.append(freshness.lag_s)
        return [lag_s for lag_s, _ in itertools.groupby(reported)]

    assert lags([0.1] * 20, is_dated=False) == [None]
    assert lags([*rng.uniform(0, 0.5, 50), *np.linspace(2, 0, 10)]) == [0]
    assert lags(rng.uniform(4.4, 4.8, 300)) == [0, 4]
    assert lags([0.1]) == [0]
