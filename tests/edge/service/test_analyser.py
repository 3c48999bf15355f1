"""What the analyser does about the camera's frame size and rate, and about the scene at a restart."""

import threading
from dataclasses import replace
from unittest.mock import Mock, patch

import pytest

from doorface.access.state import State
from doorface.cameras.camera import HEALTHY, Camera
from doorface.service.analyser import Analyser
from doorface.service.daemon import Daemon, RestartError
from doorface.service.settings import Settings
from doorface.store.loader import BundleLoader
from doorface.store.scene_file import HANDED_OVER
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import rescale
from rendered import room


@pytest.fixture
def door(bundle_file):
    """An analyser with no budget to speak of, its camera, and the events that it reports besides."""
    camera, reported = Mock(Camera, health=lambda: HEALTHY, child_cpu_s=lambda: 0, lag_s=lambda: 0), []
    reporter = Mock(report=lambda events, *_: reported.extend(events))
    settings = replace(Settings(), bundle=bundle_file, cpu_budget=10_000)
    return Analyser(settings, camera, BundleLoader.of_file(bundle_file), reporter), camera, reported


def test_a_visitor_is_greeted_once_however_often_the_camera_changes_its_resolution(door, carphone):
    analyser, _, events = door
    for index, image in enumerate(carphone[60:100:2]):
        events += analyser.analyse(Frame(rescale(image, (3, 1, 2)[index // 4 % 3]), index / 15))
    assert [event.type.value for event in events if event.type.value != "authenticated"] == ["recognized"]
    assert [track.number for track in analyser.tracks] == [1]


def test_the_camera_is_hurried_while_a_resident_walks_up_and_not_before(door, carphone):
    analyser, camera, _ = door
    analyser.analyse(Frame(carphone[60] // 255 + 90, 0))
    camera.hurry.assert_called_with(False)
    for index in range(1, 10):
        analyser.analyse(Frame(carphone[60], index / 15))
    camera.hurry.assert_called_with(True)


def test_a_restart_for_new_settings_hands_the_scene_over(bundle_file, tmp_path):
    settings = replace(Settings(), state_dir=tmp_path, runtime_dir=tmp_path, cpu_budget=10_000)
    camera = Mock(Camera, health=lambda: HEALTHY, child_cpu_s=lambda: 0, lag_s=lambda: 0)
    reporter = Mock(last_person=None, last_seen={})
    camera.read.return_value = Frame(room(), 0)
    daemon = Daemon(settings, camera, BundleLoader.of_file(bundle_file), reporter, [], Mock())
    with patch.object(State, "adjustments", {"min_face_px": 30}), pytest.raises(RestartError):
        daemon.run(threading.Event())
    assert (tmp_path / HANDED_OVER).exists()
