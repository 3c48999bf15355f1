"""The scene across restarts, and the owner's acceptance."""

import shutil

import pytest

from doorface.files.npz import from_npz
from doorface.store.scene_file import SCENE, SceneFile
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame, rotate
from doorface.vision.scene.signature import Grid
from drawn import KEPT
from rendered import ANN, STRANGER, RenderedDoor, head, on_screen, room, turning
from support import assert_refused, command, succeeded


def started(folder, scene=None, rotation_deg=0):
    door = RenderedDoor(scene)
    door.file = file = SceneFile(folder, rotation_deg, folder / "run")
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
    assert started(folder).show(shown).story == ["recognized"]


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


@pytest.mark.parametrize("rotation_deg", [90, 180, 270])
def test_a_rotation_in_the_config_is_not_tampering_and_does_not_end_it(folder, rotation_deg):
    for view, tamper in ((room(), None), (room(3), "changed")):
        door = started(folder, rotation_deg=rotation_deg)
        for step in range(15):
            door.pipeline.step(Frame(rotate(view, rotation_deg), step / 10))
        assert door.pipeline.scene.tamper == tamper


def test_a_rotated_grid_leaves_out_the_cells_that_a_person_covers():
    for rotation_deg in (90, 180, 270):
        grid, size = Grid(rotation_deg), (400, 300) if rotation_deg == 180 else (300, 400)
        free = grid.upright(grid.clear_of([Box(20, 200, 40, 40)], size))
        assert not free[-1, 0] and free[0].all() and free[:, -1].all()


def test_whoever_is_in_view_at_a_restart_is_told_why_and_has_failed_nothing(folder):
    door = started(folder).show(turning(), 35, fps=1)
    assert (door.story, door.withheld) == (["recognized"], "awaiting_empty_view")
    assert not door.pipeline.tracks[0].awaiting_turn
    assert not door.pipeline.scene.repeated_failures
    assert "authenticated" in door.empty(12, fps=2).show(turning()).story


@pytest.mark.parametrize("rotation_deg", [0, 180])
def test_after_a_change_of_settings_whoever_is_in_view_is_authenticated_and_no_picture_is_left(tmp_path, rotation_deg):
    (tmp_path / "run").mkdir()
    before = started(tmp_path, rotate(room(), rotation_deg), rotation_deg).empty(2)
    before.file.hand_over(before.pipeline.known_scene)
    assert started(tmp_path).show(turning()).story == ["recognized", "authenticated"]
    assert not list((tmp_path / "run").iterdir())
    assert (tmp_path / SCENE).stat().st_size < 4000


def test_a_screen_that_shows_an_empty_room_at_a_restart_is_not_taken_for_the_scene(folder):
    hidden = room().copy()
    hidden[40:, 110:290] = room(7)[40:, 110:290]
    assert started(folder, hidden).empty(1).show(turning()).story == ["recognized"]


@pytest.mark.parametrize("kept_bytes", [0, 100, -30])
def test_a_damaged_file_is_logged_and_replaced(folder, kept_bytes, caplog):
    whole = (folder / SCENE).read_bytes()
    (folder / SCENE).write_bytes(whole[:kept_bytes])
    started(folder).empty(2)
    assert "damaged" in caplog.text
    assert (folder / SCENE).read_bytes() == whole
