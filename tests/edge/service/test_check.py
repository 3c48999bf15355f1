"""`doorface check` and `doorface record`, alone and beside a running service."""

import os
import re

import cv2
import pytest

from broker import free_port
from door import door, options, rtsp_address, rtsp_camera
from doorface.cameras.video_file import VideoFile
from doorface.service.check.clock import check_clock
from doorface.service.prompts import MOVEMENTS
from support import assert_refused, command, events_of, story, succeeded


def findings(result):
    """Each part's levels and words."""
    parts = {}
    for level, part, text in re.findall(r"(?m)^(\w+) +(\w+) +(.*)$", result.stdout):
        parts[part] = f"{parts.get(part, '')}{level}: {text}\n"
    return parts


def test_each_fault_is_named_with_its_remedy_and_no_password(tmp_path):
    broker = f"mqtt://porch:s3cret@127.0.0.1:{free_port()}"
    result = command("doorface", "check", *options(state_dir=tmp_path, source=rtsp_address(free_port()), mqtt=broker))
    found = findings(result)
    assert result.returncode == 1
    assert result.stderr == "Error: not ready: mend the bundle and the camera and the broker\n"
    assert list(found) == ["config", "runtime", "bundle", "camera", "broker", "clock"]
    assert re.match("FAIL.*doorface install", found["bundle"])
    assert re.match("FAIL.*Connection refused.*host and port", found["camera"])
    assert re.match("FAIL.*cannot be reached", found["broker"])
    assert "s3cr" not in result.stdout


def test_a_misspelt_key_fails_the_check(tmp_path):
    (tmp_path / "door.toml").write_text("sorce = 'picamera'")
    result = command("doorface", "check", "--config", tmp_path / "door.toml")
    assert result.returncode == 1 and re.match("FAIL.*'sorce'", findings(result)["config"])


@pytest.mark.parametrize(
    ("answer", "is_trusted", "level"),
    [("yes", True, "ok"), ("no", True, "warn"), ("", True, "warn"), ("no", False, "FAIL")],
)
def test_the_clock_is_judged_by_ntp_and_the_doors_trust_in_it(tmp_path, monkeypatch, answer, is_trusted, level):
    (tmp_path / "timedatectl").write_text(f"#!/bin/sh\necho {answer}")
    (tmp_path / "timedatectl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert [finding.level for finding in check_clock(is_trusted)] == [level]


def test_check_and_record_borrow_the_camera_from_the_service(bundle_file, long_visit, port, tmp_path):
    state, config, camera_port = tmp_path / "state", tmp_path / "door.toml", free_port()
    common = f"state_dir = 'state'\nruntime_dir = '.'\nzone = [0.2, 0, 0.8, 1]\nmqtt = 'mqtt://127.0.0.1:{port}'\n"
    config.write_text(f"{common}source = '{rtsp_address(camera_port)}'\ndevice_id = 'porch'")
    succeeded(command("doorface", "install", bundle_file, "--state-dir", state))
    with rtsp_camera(camera_port, long_visit), door(config=config) as porch:
        porch.wait_for_event("recognized")
        assert (tmp_path / "camera.sock").stat().st_mode & 0o777 == 0o600
        found = findings(succeeded(command("doorface", "check", "--config", config, "--picture", tmp_path / "aim.png")))
        prompts = succeeded(command("doorface", "record", "Zoë", "--config", config, "--step-s", 1)).stdout
        # The service's working camera must not vouch for settings that it does not use.
        wrong_password = rtsp_address(camera_port, "wrong")
        refused = findings(command("doorface", "check", "--config", config, "--source", wrong_password))
        rotated = findings(command("doorface", "check", "--config", config, "--rotation-deg", 90))
        assert story(porch.events) == [("recognized", "carl")]
        assert porch.log.count("connected to the broker") == 1
    assert "through the service: 352x288" in found["camera"] and "px: carl" in found["camera"]
    assert refused["camera"].startswith("FAIL")
    assert ": 288x352" in rotated["camera"] and "through the service" not in rotated["camera"]
    picture = cv2.imread(str(tmp_path / "aim.png"))
    assert picture[40:, 384 + 2 :].mean() < 128 < picture[40:, 370:380].max()
    assert all(movement in prompts for movement in MOVEMENTS)
    (clip,) = state.glob("clips/Zoë/*.mp4")
    assert clip.stat().st_mode & 0o777 == 0o600
    assert VideoFile(clip).duration_s == pytest.approx(len(MOVEMENTS), rel=0.3)
    assert story(events_of(command("doorface", "replay", "--bundle", bundle_file, clip)))[0] == (
        "recognized",
        "carl",
    )


def test_record_opens_a_free_camera_itself_and_overwrites_nothing(carl_visit, tmp_path):
    record = ["record", "--source", carl_visit, "--runtime-dir", tmp_path, "--step-s", 1, "-o", tmp_path / "clip.mp4"]
    succeeded(command("doorface", *record))
    assert 0.3 < VideoFile(tmp_path / "clip.mp4").duration_s < 1.2
    assert_refused(command("doorface", *record), "exists already")


@pytest.mark.parametrize(("given", "cause"), [([], "name"), (["../x"], "folder"), (["-o", "x.avi"], ".mp4")])
def test_record_refuses_a_bad_destination_before_prompting(carl_visit, tmp_path, given, cause):
    places = ["--source", carl_visit, "--runtime-dir", tmp_path, "--state-dir", tmp_path]
    assert_refused(command("doorface", "record", *places, *given, cwd=tmp_path), cause)
