"""The door against a real RTSP server that is away, dies, hangs, freezes or changes its picture."""

import json
import subprocess
import sys
import time

from broker import Subscriber, free_port
from door import (
    AUTHENTICATE_ALL,
    AVAILABILITY,
    NAMED,
    door,
    events_in,
    paused,
    rtsp_address,
    rtsp_camera,
    status_when,
)
from streams import FPS, encode, numbered
from support import CHECKOUT, ffmpeg, story

LIMIT_S = 10
PRINT_FRAMES = f"""
import json, sys, time
sys.path.append({str(CHECKOUT / "tests" / "helpers")!r})
from doorface.cameras.opening import CameraSettings, Source, open_camera
from streams import number_of
camera = open_camera(Source.parse(sys.argv[1]), CameraSettings())
while True:
    read_s = time.monotonic()
    if frame := camera.read(1):
        print(json.dumps(dict(number=number_of(frame), is_fresh=frame.is_fresh, read_s=read_s)))
"""


def timed_status(hub, **expected):
    started = time.monotonic()
    status, messages = status_when(hub, **expected)
    print(f"{expected} after {time.monotonic() - started:.1f} s")
    assert time.monotonic() - started < LIMIT_S
    return status, story(events_in(messages))


def test_the_door_outlasts_a_camera_that_is_absent_unplugged_resized_and_hung(bundle_file, long_visit, port, tmp_path):
    camera_port, larger = free_port(), tmp_path / "larger.mp4"
    ffmpeg("-t", 30, "-i", long_visit, "-vf", "scale=440:360", "-preset", "ultrafast", "-g", 10, larger)
    source = rtsp_address(camera_port)
    with Subscriber(port) as hub, door(AUTHENTICATE_ALL, bundle=bundle_file, source=source, port=port) as porch:
        hub.until(AVAILABILITY, b"online")
        status, _ = timed_status(hub, camera="absent")
        assert f"rtsp://127.0.0.1:{camera_port}" in status["camera_problem"]

        with rtsp_camera(camera_port, long_visit):
            _, messages = status_when(hub, camera="ok", frame_size=[352, 288], last_person="carl")
            assert story(events_in(messages))[:2] == [("recognized", "carl"), ("authenticated", "carl")]
        assert timed_status(hub, camera=lambda state: state != "ok", motion=False)[1] == NAMED[1:]

        with rtsp_camera(camera_port, larger) as camera:
            status_when(hub, camera="ok", frame_size=[440, 360], last_seen=bool)
            porch.wait_for_event("recognized", 2)
            hub.so_far()
            with paused(camera):
                assert timed_status(hub, camera="no_frames")[1][-1:] == NAMED[1:]
                porch.wait_for_log("stopped sending", 2)
            status_when(hub, camera="ok")
            porch.wait_for_event("recognized", 3)

            hub.so_far()
            with paused(camera):
                status_when(hub, camera="no_frames")
                assert porch.stop() < 2
        hub.until(AVAILABILITY, b"offline")
        assert "s3cr" not in porch.log + str(status)


def test_a_frozen_picture_ends_the_track_until_it_moves_again(bundle_file, long_visit, port, tmp_path):
    camera_port, video = free_port(), tmp_path / "freezes.mp4"
    freeze = "freezeframes=first=30:last=110:replace=30"
    ffmpeg("-t", 20, "-i", long_visit, "-filter_complex", f"split[a][b];[a][b]{freeze}", "-qp", 0, "-g", 10, video)
    with (
        rtsp_camera(camera_port, video),
        Subscriber(port) as hub,
        door(bundle=bundle_file, source=rtsp_address(camera_port), port=port) as porch,
    ):
        status_when(hub, last_person="carl")
        assert timed_status(hub, camera="frozen")[1] == NAMED[1:]
        status_when(hub, camera="ok")
        porch.wait_for_event("recognized", 2)


def test_a_paused_door_takes_nothing_that_piled_up_meanwhile_for_fresh(tmp_path):
    camera_port, video = free_port(), encode(tmp_path / "numbered.mp4", map(numbered, range(60 * FPS)))
    with (
        rtsp_camera(camera_port, video),
        subprocess.Popen(
            [sys.executable, "-uc", PRINT_FRAMES, rtsp_address(camera_port)], stdout=subprocess.PIPE
        ) as reader,
    ):
        try:
            frames = (json.loads(line) for line in reader.stdout)
            before = next(frame for frame in frames if frame["is_fresh"])
            with paused(reader):
                time.sleep(4)
            resumed_s = time.monotonic()
            after = next(frame for frame in frames if frame["is_fresh"] and frame["read_s"] > resumed_s)
        finally:
            reader.kill()
    # After a reconnection the video starts again, and cannot be old.
    assert after["number"] - before["number"] >= 2.9 * FPS or after["read_s"] - resumed_s > 2
