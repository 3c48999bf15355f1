"""`doorface run` as a real process, against a real broker."""

import json
import signal
from datetime import datetime, timezone
from pathlib import Path

import cv2
import numpy as np
import pytest

from broker import Subscriber
from door import (
    AUTHENTICATE_ALL,
    AVAILABILITY,
    DISCOVERY,
    EVENT,
    NAMED,
    STATUS,
    door,
    events_in,
    options,
    status_when,
)
from support import assert_refused, command, events_of, ffmpeg, story


def test_a_subscriber_gets_the_events_and_a_later_one_gets_none(bundle_file, bundle, carl_visit, port):
    started = datetime.now(timezone.utc)
    with Subscriber(port) as early:
        printed = events_of(command("doorface", "run", *options(bundle=bundle_file, source=carl_visit, port=port)))
        messages = early.until(AVAILABILITY, b"offline")
    assert story(printed) == NAMED
    assert events_in(messages) == printed
    assert (messages[0].topic, messages[0].payload) == (AVAILABILITY, b"online")
    assert {message.topic for message in messages} == {AVAILABILITY, STATUS, EVENT}
    assert {message.qos for message in messages if message.topic == EVENT} == {0}
    assert printed[0]["device"] == "porch"
    assert started < datetime.fromisoformat(printed[0]["time"]) < datetime.now(timezone.utc)
    with Subscriber(port) as late:
        retained = {message.topic: message.payload for message in late.retained}
    assert retained.keys() == {AVAILABILITY, STATUS}
    assert retained[AVAILABILITY] == b"offline"
    status = json.loads(retained[STATUS])
    assert (status["bundle"], status["last_person"], list(status["last_seen"])) == (bundle.id, "carl", ["carl"])


@pytest.mark.parametrize(("number", "farewell", "status"), [(signal.SIGTERM, NAMED[1:], 0), (signal.SIGKILL, [], -9)])
def test_the_door_goes_offline_however_it_is_stopped(bundle_file, long_visit, port, number, farewell, status):
    with Subscriber(port) as hub, door(bundle=bundle_file, source=long_visit, port=port) as porch:
        hub.until(EVENT)
        porch.process.send_signal(number)
        assert story(events_in(hub.until(AVAILABILITY, b"offline"))) == farewell
        assert porch.process.wait(60) == status


@pytest.mark.parametrize("allowed", [{}, {"test_authenticate_files": True}])
def test_a_recording_publishes_authenticated_only_in_a_test(bundle_file, long_visit, port, allowed):
    with Subscriber(port) as hub:
        with door(AUTHENTICATE_ALL, bundle=bundle_file, source=long_visit, port=port, **allowed) as porch:
            porch.wait_for_event("authenticated")
            porch.stop()
        published = story(events_in(hub.until(AVAILABILITY, b"offline")))
    assert (("authenticated", "carl") in published) == bool(allowed)
    assert published[0] == NAMED[0]


def test_the_status_tells_of_darkness_motion_and_load(bundle_file, carl_visit, port, tmp_path):
    dark_first = "tpad=start_duration=1:stop_duration=20:stop_mode=clone"
    ffmpeg("-i", carl_visit, "-vf", f"fps=10,{dark_first}", tmp_path / "night.mp4")
    with Subscriber(port) as hub, door(bundle=bundle_file, source=tmp_path / "night.mp4", port=port, cpu_budget=70):
        status_when(hub, too_dark=True, motion=False)
        status_when(hub, too_dark=False, motion=True)
        status, _ = status_when(hub, motion=False, fps=bool)
    assert (status["camera"], status["frame_size"], status["cpu_budget"]) == ("ok", [352, 288], 70)
    assert 0 < status["decoding_percent"] < status["cpu_percent"]
    assert 0 < status["analysed_fps"] <= status["fps"] <= 11
    assert not status["decoding_over_budget"]


def test_the_status_says_when_decoding_alone_exceeds_the_budget(bundle_file, port, tmp_path):
    large = tmp_path / "large.mp4"
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=1280x720:d=0.5", "-c:v", "mpeg4", tmp_path / "once.mp4")
    ffmpeg("-stream_loop", 100, "-i", tmp_path / "once.mp4", "-c", "copy", large)
    with (
        Subscriber(port) as hub,
        door(bundle=bundle_file, source=large, port=port, cpu_budget=1) as it,
    ):
        status, _ = status_when(hub, decoding_over_budget=True)
        assert status["decoding_percent"] > 1
        assert "decoding alone" in it.log


def test_a_snapshot_comes_only_if_switched_on_and_is_not_retained(bundle_file, long_visit, port):
    with Subscriber(port) as hub, door(bundle=bundle_file, source=long_visit, port=port, snapshot=True):
        jpeg = hub.until("doorface/porch/snapshot")[-1].payload
        with Subscriber(port, topics=["#"]) as late:
            retained = {message.topic: message.payload for message in late.retained if message.retain}
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (288, 352, 3)
    assert retained.keys() == {AVAILABILITY, STATUS, DISCOVERY}
    assert json.loads(retained[DISCOVERY])["components"]["snapshot"]["platform"] == "image"


def test_by_default_it_talks_only_to_the_broker_and_writes_only_its_history(bundle_file, visits, port, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    places = dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME", "DOORFACE_STATE_DIR"), str(home))
    with door(env=places, bundle=bundle_file, source=visits, port=port) as porch:
        porch.wait_for_event("left")
        held = [str(link.readlink()) for link in Path(f"/proc/{porch.process.pid}/fd").iterdir()]
        tables = [Path("/proc/net", name) for name in ("tcp", "tcp6", "udp", "udp6")]
        rows = [line.split() for table in tables if table.exists() for line in table.read_text().splitlines()[1:]]
    ours = [row for row in rows if f"socket:[{row[9]}]" in held]
    # paho wakes its thread through a connected pair of its own.
    peers = {row[2] for row in ours} - {row[1] for row in ours}
    assert peers == {f"0100007F:{port:04X}"}
    assert {path.name.split(".")[0] for path in home.iterdir()} == {"history", "retention"}


@pytest.mark.parametrize("limit", [{"zone": "0.8,0,1,0.3"}, {"min_face_px": 250}])
def test_a_zone_or_a_smallest_face_keeps_a_passer_by_out(bundle_file, carl_visit, limit):
    assert events_of(command("doorface", "run", *options(bundle=bundle_file, source=carl_visit, **limit))) == []


def test_replay_watches_the_zone_in_the_config(bundle_file, carl_visit, tmp_path):
    (tmp_path / "door.toml").write_text(f"bundle = '{bundle_file}'\nzone = [0.8, 0, 1, 0.3]\n")
    replay = ["replay", "--config", tmp_path / "door.toml", carl_visit]
    assert events_of(command("doorface", *replay)) == []
    assert story(events_of(command("doorface", *replay, "--zone", "0.2,0.1,0.8,0.9"))) == NAMED


def test_a_config_saved_on_windows_works_and_the_command_line_wins(bundle_file, carl_visit, tmp_path):
    ffmpeg("-i", carl_visit, "-vf", "transpose=cclock", tmp_path / "sideways.mp4")
    config = tmp_path / "door.toml"
    text = f"bundle = '{bundle_file}'\nsource = 'sideways.mp4'\nrotation_deg = 90\ndevice_id = 'front'\n"
    config.write_text(text, encoding="utf-8-sig", newline="\r\n")
    events = events_of(command("doorface", "run", "--device-id", "back", "--config", config))
    assert story(events) == NAMED
    assert events[0]["device"] == "back"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([], "no camera is chosen"),
        (["--source", "absent.mp4"], "absent.mp4"),
        (["--source", "x", "--device-id", "a/#"], "device id"),
        (["--config", "absent.toml"], "absent.toml"),
    ],
)
def test_a_bad_option_gets_one_line(bundle_file, given, cause):
    assert_refused(command("doorface", "run", "--bundle", bundle_file, *given), cause)
