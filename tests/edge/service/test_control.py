"""What a workstation can ask of a running door, and what it cannot."""

import json
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from door import door, eventually
from doorface.access.entries import Adjusted
from doorface.cameras.camera import Camera
from doorface.cameras.source import Source
from doorface.cameras.video_file import VideoFile
from doorface.errors import DoorfaceError
from doorface.files.framing import frame, read_frame
from doorface.link.messages import GREETING, Check, GetLivePicture, GetLog, Record, read_greeting
from doorface.publish.status import Status
from doorface.service.camera_access import differing_settings, next_frame, open_or_borrow
from doorface.service.config import configured_settings, load_settings
from doorface.service.control.server import serving
from doorface.service.lending import LendingCamera
from doorface.service.picture_settings import adjust
from doorface.service.prompts import MOVEMENTS
from doorface.service.settings import Settings, public_settings
from doorface.store.store import Store
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.scene import Scene
from doorface_trainer.doors.contact import Contact
from doorface_trainer.site.folder import Site
from doorface_trainer.site.hosts import Door
from drawn import KEPT, kept
from support import BIN, command, succeeded


@pytest.fixture
def runtime():
    """A socket's path must be short."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "run")


@pytest.fixture
def config(tmp_path, runtime, long_visit):
    path = tmp_path / "door.toml"
    path.write_text(f"state_dir = 'state'\nruntime_dir = '{runtime}'\nsource = '{long_visit}'\nmin_face_px = 30\n")
    succeeded(command("doorface", "install", KEPT, "--state-dir", tmp_path / "state"))
    return path


@pytest.fixture
def contact(config, tmp_path):
    with closing(Contact(Site(tmp_path / "site"), Door("porch", "", local_config=config))) as contact:
        yield contact


def report_when(contact, condition=lambda report: report.status.camera == "ok"):
    return eventually(lambda: (report := contact.watch(1).service) and condition(report) and report)


def change(config, **values):
    configured = configured_settings(config, {})
    adjust(Store(configured.state_dir), configured, values, "me")


def test_a_door_shows_no_picture_unless_its_own_config_allows_it(config, contact):
    with pytest.raises(DoorfaceError, match="not running"):
        contact.ask(Check())
    with door(config=config):
        report_when(contact)
        for request in (GetLivePicture(), Record(1)):
            with pytest.raises(DoorfaceError, match="live_picture"):
                contact.ask(request)
        with pytest.raises(DoorfaceError, match="own config"):
            contact.adjust({"live_picture": True})
        parts = {part: finding.level for part, finding in contact.ask(Check())[0]}
    assert (parts["config"], parts["bundle"]) == ("ok", "ok")


def test_the_picture_follows_a_changed_zone_and_rotation_and_can_be_recorded(config, contact, tmp_path):
    with door(config=config, live_picture=True):
        face = report_when(contact, lambda report: report.faces).faces[0]
        assert face.ignored is None and face.box[0] < 0.5 < face.box[2]
        (tmp_path / "clip.mp4").write_bytes(contact.ask(Record(1))[1])
        contact.adjust({"zone": [0.8, 0, 1, 1], "rotation_deg": 90})
        report = report_when(contact, lambda report: report.status.frame_size == (288, 352))
        assert report.settings["zone"] == [0.8, 0, 1, 1]
        contact.await_state()
        assert cv2.imdecode(np.frombuffer(contact.ask(GetLivePicture())[1], np.uint8), 1).shape == (352, 288, 3)
    assert VideoFile(tmp_path / "clip.mp4").duration_s == pytest.approx(len(MOVEMENTS), rel=0.3)


@pytest.mark.parametrize("key", ["source", "mqtt", "state_dir", "bundle", "test_authenticate_files", "sightings"])
def test_only_the_pictures_settings_can_change(tmp_path, key):
    with pytest.raises(DoorfaceError, match="own config"):
        adjust(Store(tmp_path), Settings(state_dir=tmp_path), {key: "x"}, "me")
    Store(tmp_path).take([Adjusted(subject=key, value=True, replaces=False)])
    assert load_settings(None, {"state_dir": tmp_path}) == Settings(state_dir=tmp_path)


def test_the_latest_edit_wins_between_the_workstation_and_the_config(config, carl_visit):
    with pytest.raises(DoorfaceError, match="min_face_px"):
        change(config, min_face_px=2)
    for size in (40, 50):
        change(config, min_face_px=size, max_fps=10)
        assert load_settings(config, {}).min_face_px == size
    original = config.read_text()
    config.write_text(original.replace("= 30", "= 60"))
    assert (load_settings(config, {}).min_face_px, load_settings(config, {}).max_fps) == (60, 10)
    succeeded(command("doorface", "run", "--config", config, "--source", carl_visit))
    config.write_text(original)
    assert (load_settings(config, {}).min_face_px, load_settings(config, {}).max_fps) == (30, 10)
    (config.parent / "state" / "state").write_text("{")
    assert load_settings(config, {}).max_fps == Settings.max_fps


def test_the_kept_changes_of_version_1_still_apply(tmp_path):
    shutil.copy(KEPT.parent / "picture-settings-1.json", tmp_path / "picture-settings.json")
    for _ in ("as it was", "once it has been written as a log"):
        assert load_settings(None, {"state_dir": tmp_path}).zone == Box(0.25, 0, 0.5, 1)
        Store(tmp_path).take([])


def test_sync_finds_the_store_from_the_config(config):
    given = GREETING + frame({"request": GetLog()})
    with subprocess.Popen(
        [BIN / "doorface", "sync", "--config", config], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as sync:
        os.write(sync.stdin.fileno(), given)
        read_greeting(sync.stdout)
        assert kept().id in {entry.get("bundle") for entry in read_frame(sync.stdout)[0]["reply"]}


def test_a_report_holds_no_login_or_path(tmp_path):
    text = "source = 'rtsp://me:s3cret@cam/s3cret'\nmqtt = 'mqtt://s3cret:s3cret@hub'\nmqtt_ca_file = 's3cret'"
    (tmp_path / "door.toml").write_text(text)
    shown = public_settings(load_settings(tmp_path / "door.toml", {}))
    assert shown["mqtt"] == "mqtt://hub:1883" and "s3cret" not in json.dumps(shown)


def test_a_board_camera_is_borrowed_with_the_asked_rotation(runtime, tmp_path):
    class Still(Camera):
        def read(self, _timeout_s):
            return Frame(np.zeros((48, 64, 3), np.uint8), 0)

    service = Settings(state_dir=tmp_path, runtime_dir=runtime, source=Source.parse("picamera"), rotation_deg=180)
    asked, camera = replace(service, rotation_deg=90, noir=True), LendingCamera(Still())
    with ExitStack() as parts:
        parts.enter_context(
            serving(service, camera, Mock(latest=(Status(), [], Scene()), is_clock_trusted=True), lambda: None)
        )
        borrowed = parts.enter_context(closing(open_or_borrow(asked)))
        frame = parts.enter_context(ThreadPoolExecutor()).submit(next_frame, borrowed)
        eventually(lambda: camera.read(0) and frame.done())
        assert frame.result().size == (48, 64)
        assert differing_settings(asked, borrowed.report()) == ["rotation_deg", "noir"]
