"""What a network camera says of itself, on real packets and a scripted clock."""

import queue
from contextlib import closing

import av
import pytest

from clock import Clock
from doorface.cameras.faults import Cause
from doorface.cameras.network import camera as network_camera
from doorface.cameras.network.connection import Connection, DatedPacket
from doorface.cameras.settings import CameraSettings
from streams import FPS, encode, porch


class Played(Connection):
    """Plays a file to a camera, a packet at a time. `healths` holds the camera's health after each."""

    def __init__(self, path, is_sent=lambda index, packet: True, is_busy=False, codec=None):
        self._clock, self._calls, self.connections, self.healths = Clock(), queue.Queue(), 0, []
        with av.open(str(path)) as container:
            context = container.streams.video[0].codec_context
            self.codec, self.extradata = (codec, None) if codec else (context.name, context.extradata)
            packets = [each for index, each in enumerate(container.demux()) if each.size and is_sent(index, each)]
        with closing(network_camera.NetworkCamera(self._connect, CameraSettings(), self._clock)) as camera:
            camera.set_busy(is_busy)
            call = self._calls.get(timeout=60)
            for packet in packets:
                self._clock.sleep(1 / FPS)
                call.put(DatedPacket(packet, self._clock(), True))
                call = self._calls.get(timeout=60)
                for _ in range(3):
                    camera.read(0)
                self.healths.append(camera.health())

    def _connect(self):
        self.connections += 1
        return self

    def receive(self, is_idle):
        self._calls.put(answer := queue.Queue())
        return answer.get()

    def close(self):
        pass

    def at(self, time_s):
        health = self.healths[round(time_s * FPS)]
        return health.state, health.cause


@pytest.fixture
def film(tmp_path, monkeypatch):
    monkeypatch.setattr(network_camera, "BATCH_S", 0)
    return lambda picture, seconds, **options: encode(
        tmp_path / "stream.mp4", map(picture, range(seconds * FPS)), **options
    )


def test_the_wait_for_a_key_frame_is_no_fault_and_is_not_blamed_on_the_cable(film):
    played = Played(film(porch, 14, key_interval_s=12), lambda index, _: index >= FPS)
    assert [played.at(time_s) for time_s in (4, 10, 12)] == [*[("starting", Cause.NO_KEY_FRAME)] * 2, ("ok", None)]
    assert not any(health.is_faulty for health in played.healths)


def test_a_key_frame_that_never_comes_is_a_fault_that_names_the_setting(film):
    played = Played(film(porch, 33, key_interval_s=60), lambda index, _: index > 0)
    assert played.at(32) == ("no_frames", Cause.NO_KEY_FRAME) and "I-frame interval" in played.healths[-1].problem


def test_video_that_cannot_be_decoded_is_a_fault_of_its_own(film):
    assert Played(film(porch, 33), codec="hevc").at(32) == ("no_frames", Cause.UNDECODABLE)


@pytest.mark.parametrize("is_busy", [True, False])
def test_a_picture_that_changes_only_with_its_rare_key_frames_is_not_frozen(film, is_busy):
    played = Played(film(lambda index: porch(index // (12 * FPS)), 40, key_interval_s=12, qp="0"), is_busy=is_busy)
    assert ({health.state for health in played.healths}, played.connections) == ({"ok"}, 1)


@pytest.mark.parametrize("is_busy", [True, False])
@pytest.mark.parametrize(("key_interval_s", "frozen_by_s", "connections"), [(2, 11, 2), (12, 38, 1)])
def test_a_picture_that_outlasts_three_key_frames_is_frozen(film, key_interval_s, frozen_by_s, connections, is_busy):
    video = film(lambda _: porch(0), frozen_by_s + 4, key_interval_s=key_interval_s, qp="0")
    played = Played(video, is_busy=is_busy)
    assert played.at(frozen_by_s) == ("frozen", Cause.FROZEN) and played.connections <= connections


def test_equal_key_frames_with_noise_between_them_are_not_frozen(film):
    played = Played(film(lambda index: porch(index % (2 * FPS)), 30, qp="20"))
    assert {health.state for health in played.healths} == {"ok"}
