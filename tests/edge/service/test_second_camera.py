"""Two cameras through the commands: replay, a running daemon on RTSP streams and on a Pi's ports, and `check`."""

import time
from contextlib import closing
from unittest.mock import Mock

import cv2
import pytest

from broker import free_port
from door import door, eventually, options, rtsp_address
from doorface.cameras.camera import HEALTHY, Camera
from doorface.cameras.source import Source
from doorface.errors import DoorfaceError
from doorface.files.address import parse_broker
from doorface.link.config import describe
from doorface.service.config import configured_settings
from doorface.service.control.channel import Connection
from doorface.service.hub import Hub
from doorface.service.second_camera import SecondCamera
from doorface.service.settings import Settings, public_settings
from doorface.vision.model.events import Event, EventType
from mediamtx import mediamtx
from stereo import pair  # noqa: F401
from support import CHECKOUT, assert_refused, command, events_of, story, succeeded

# ruff: noqa: F811


def status_of(runtime_dir):
    if connection := Connection.to(runtime_dir):
        with closing(connection):
            return connection.ask("report")[0]["report"]["status"]
    return {}


def wait_for_status(runtime_dir, **expected):
    eventually(lambda: expected.items() <= status_of(runtime_dir).items(), expected)


@pytest.mark.parametrize(
    ("second", "withheld"),
    [("live", None), ("flat", "flat_face")],
)
def test_replay_lets_in_a_live_pair_alone(pair, second, withheld):
    arguments = "--bundle", pair.bundle, "--second-source", pair[second], pair["first"]
    named, *between, left = events_of(command("doorface", "replay", *arguments))
    assert (named["person"], left["withheld"]) == ("Ada", withheld)
    assert story(between) == ([] if withheld else [("authenticated", "Ada")])
    assert all(event["offset_s"] - named["offset_s"] <= 1 for event in between)


def test_replay_never_judges_by_one_camera_where_there_should_be_two(tmp_path):
    (config := tmp_path / "door.toml").write_text("bundle = 'home.doorface'\nsecond_source = 'picamera:1'")
    assert_refused(command("doorface", "replay", "--config", config, "a.mp4"), "--second-source")
    assert_refused(command("doorface", "replay", "--config", config, "--second-source=c", "a", "b"), "one video")


def test_a_daemon_on_two_rtsp_streams_decides_alike_and_says_when_the_second_is_gone(pair, tmp_path):
    with mediamtx(tmp_path) as server:
        sources = {"source": server.address("first"), "second_source": server.address("second")}
        settings = {"bundle": pair.bundle, "runtime_dir": tmp_path, **sources}
        with server.publishing("first", pair["first"], second=pair["live"]), door(**settings) as porch:
            porch.wait_for_event("authenticated")
            checked = succeeded(command("doorface", "check", *options(**settings, picture=tmp_path / "both.png")))
            assert "in depth, and in step" in checked.stdout and "s3cr" not in checked.stdout + porch.log
        height, width = cv2.imread(str(tmp_path / "both.png")).shape[:2]
        assert width / height == pytest.approx(2 * 240 / 320, abs=0.01)

        with server.publishing("first", pair["first"]), door(**settings) as porch:
            wait_for_status(tmp_path, second_camera="absent", withheld={"Ada": "second_camera_failed"})
            with server.publishing("second", pair["flat"]):
                wait_for_status(tmp_path, second_camera="ok", withheld={"Ada": "flat_face"})
            assert story(porch.events) == [("recognized", "Ada")]


@pytest.mark.parametrize(
    ("second", "loose", "withheld"),
    [("live", [], None), ("flat", [], "flat_face"), ("live", [1], "second_camera_failed")],
)
def test_so_does_one_on_the_two_ports_of_a_pi(pair, tmp_path, second, loose, withheld):
    stills = [str(pair[name].with_suffix(".png")) for name in ("first", second)]
    prelude = f"import stereo; stereo.two_ports(*{stills}, {loose})"
    cameras = {"source": "picamera", "second_source": "picamera:1", "resolution": "372x280"}
    paths = {"PYTHONPATH": f"{CHECKOUT}:{CHECKOUT / 'tests' / 'helpers'}"}
    with door(prelude, paths, bundle=pair.bundle, runtime_dir=tmp_path, **cameras) as porch:
        if withheld:
            wait_for_status(tmp_path, withheld={"Ada": withheld})
            assert story(porch.events) == [("recognized", "Ada")]
        else:
            porch.wait_for_event("authenticated")


def test_check_says_that_the_cameras_are_out_of_step(pair):
    sources = {"source": pair["first"], "second_source": pair["late"]}
    assert "out of step" in succeeded(command("doorface", "check", *options(bundle=pair.bundle, **sources))).stdout


def test_the_second_camera_stands_by_unless_it_is_wanted_and_its_faults_do_not_stop_the_door():
    camera = Mock(Camera, health=lambda: HEALTHY)
    camera.read.return_value = None
    second = SecondCamera(camera)
    for is_wanted in (True, False):
        second.catch_up(0, is_wanted)
        camera.stand_by.assert_called_with(not is_wanted)
    assert not second.view.has_failed
    camera.read.side_effect = DoorfaceError("reseat its cable; stopping, since only a new process finds it")
    second.catch_up(0, True)
    assert second.view.has_failed and second.health.problem == "reseat its cable; then restart the door"


def test_a_loop_that_falls_behind_with_both_cameras_does_less():
    second, now_s = SecondCamera(Mock(Camera)), time.monotonic()
    assert second.most_effort(now_s - 0.8) == 1
    second.view.ask(now_s)
    assert second.most_effort(now_s - 0.8) < second.most_effort(now_s + 0.8) == 1


def test_its_login_stays_at_the_door(tmp_path):
    (config := tmp_path / "door.toml").write_text(f"source = 'picamera'\nsecond_source = '{rtsp_address(554)}'")
    settings = configured_settings(config, {"state_dir": tmp_path})
    copy = describe(Mock(config=config, configured=lambda: settings, store=Mock(folder=tmp_path)))
    assert "second_source" in copy.withheld
    assert "s3cr" not in f"{copy}{public_settings(settings)}{settings}"


def test_one_camera_cannot_be_both():
    assert_refused(command("doorface", "run", "--source=picamera", "--second-source=picamera:0"), "same as the first")


@pytest.mark.parametrize(("second", "is_published"), [("picamera:1", True), ("recording.mp4", False)])
def test_a_recording_in_the_second_cameras_place_never_opens_a_door(second, is_published):
    broker = parse_broker(f"mqtt://127.0.0.1:{free_port()}")
    hub = Hub(Settings(source=Source.parse("picamera"), second_source=Source.parse(second), mqtt=broker), Mock())
    hub.link = Mock()
    hub.publish_event(Event(EventType.AUTHENTICATED, 1), {}, None)
    assert hub.link.send.called == is_published
