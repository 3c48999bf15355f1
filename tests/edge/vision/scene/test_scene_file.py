"""The scene across restarts, and the owner's acceptance."""

import shutil

import numpy as np
import pytest

from doorface.files.npz import from_npz
from doorface.store.scene_file import SCENE, SceneFile
from drawn import KEPT
from rendered import ANN, STRANGER, RenderedDoor, head, on_screen, room, turning
from support import assert_refused, command, succeeded


def started(folder, scene=None, rotation_deg=0):
    door, file = RenderedDoor(scene), SceneFile(folder, rotation_deg)
    step = door.pipeline.step

    def kept(frame):
        file.keep(door.pipeline.known_scene, frame.time_s)
        return step(frame)

    door.pipeline.step = kept
    return door


@pytest.fixture
def folder(tmp_path):
    started(tmp_path).empty(2)
    return tmp_path


def test_a_restart_does_not_end_tampering(folder):
    assert started(folder, room(3)).empty(2).pipeline.scene.tamper == "changed"
    assert started(folder).empty(2).pipeline.scene.tamper is None


def test_the_first_format_is_read(tmp_path):
    shutil.copy(KEPT.with_name("scene-1"), tmp_path / SCENE)
    assert started(tmp_path, room(3)).empty(2).pipeline.scene.tamper == "changed"
    assert started(tmp_path).empty(2).pipeline.scene.tamper is None


def test_a_power_cut_does_not_admit_a_screen_and_a_resident_passes_once_the_view_has_been_empty(folder):
    assert "authenticated" in started(folder).empty(0.2).show(turning()).story
    shown = [on_screen(each, 110, 30, 290, 300) for each in turning()]
    assert started(folder).show(shown, 4).story == ["recognized"]


@pytest.mark.parametrize(("features", "is_admitted"), [(STRANGER, True), (ANN, False)], ids=["wreath", "resident"])
def test_only_a_nameless_face_that_never_leaves_ends_the_wait_for_an_empty_view(folder, features, is_admitted):
    swaying = [head(features=features).moved([[0.4, 0, across], [0, 0.4, 0]]) for across in (-20, -18)]
    door = started(folder).show(swaying, 320, fps=0.2)
    assert ("authenticated" in door.show(turning(), 3).story) == is_admitted


def test_nothing_is_stored_while_a_face_is_in_view_and_never_a_picture(tmp_path):
    door = started(tmp_path).show(turning())
    assert not list(tmp_path.iterdir())
    door.empty(15, fps=2)
    arrays = from_npz((tmp_path / SCENE).read_bytes())
    assert sum(array.nbytes for array in arrays.values()) < 2500


def test_the_command_makes_a_running_door_accept_the_view_for_good(folder):
    door = started(folder, room(3)).empty(2)
    succeeded(command("doorface", "accept-scene", "--state-dir", folder))
    assert door.empty(3).pipeline.scene.tamper is None
    assert [path.name for path in folder.iterdir()] == [SCENE]
    assert started(folder, room(3)).empty(2).pipeline.scene.tamper is None


def test_the_command_names_a_missing_folder(tmp_path):
    assert_refused(command("doorface", "accept-scene", "--state-dir", tmp_path / "absent"), "absent")


def test_a_rotation_in_the_config_is_not_tampering(folder):
    assert started(folder, np.rot90(room(), 2).copy(), 180).empty(2).pipeline.scene.tamper is None


@pytest.mark.parametrize("kept_bytes", [0, 100, -30])
def test_a_damaged_file_is_logged_and_replaced(folder, kept_bytes, caplog):
    whole = (folder / SCENE).read_bytes()
    (folder / SCENE).write_bytes(whole[:kept_bytes])
    started(folder).empty(2)
    assert "damaged" in caplog.text
    assert (folder / SCENE).read_bytes() == whole
