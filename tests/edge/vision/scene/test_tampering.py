"""A view that is covered, turned away or replaced."""

import numpy as np
import pytest

from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import resize
from rendered import RenderedDoor, head, room, turning

VIEWS = {
    "black tape": (np.zeros_like(room()), "covered"),
    "paint": (np.full_like(room(), 180), "covered"),
    "turned away": (np.roll(room(), 60, axis=1), "changed"),
    "replaced": (room(3), "changed"),
}


def tampered(view=None):
    door = RenderedDoor().empty()
    door.scene = room(3) if view is None else view
    return door.empty(1.5)


@pytest.mark.parametrize("fault", VIEWS)
def test_it_is_reported_at_once_and_until_the_scene_returns(fault):
    view, code = VIEWS[fault]
    door = tampered(view)
    assert door.pipeline.scene.tamper == code
    door.scene = room()
    assert door.empty(0.6).pipeline.scene.tamper is None
    assert "authenticated" in door.show(turning()).story


def test_brushing_past_the_lens_is_not_tampering():
    door = RenderedDoor().empty()
    for view in [np.zeros_like(room())] * 5 + [room()] * 10:
        door.scene = view
        assert door.empty(0.1).pipeline.scene.tamper is None


def test_it_holds_authenticated_back_until_the_owner_accepts_the_view():
    door = tampered().show(turning())
    assert (door.story, door.withheld) == (["recognized"], "tampered")
    door.empty(7, fps=2).pipeline.accept_scene()
    assert door.empty(0.3).pipeline.scene.tamper is None
    assert "authenticated" in door.show(turning()).story


def test_a_new_view_is_learned_once_it_has_stood_empty_for_half_an_hour():
    door = tampered().empty(1780, fps=0.1)
    assert door.pipeline.scene.tamper == "changed"
    assert door.empty(40, fps=0.1).pipeline.scene.tamper is None
    assert "authenticated" in door.show(turning()).story


def test_a_face_starts_the_half_hour_again():
    door = tampered().empty(1000, fps=0.1).show([head()], 1).empty(1500, fps=0.1)
    assert door.pipeline.scene.tamper == "changed"


def test_the_black_frames_of_a_camera_that_is_starting_are_not_the_scene():
    door = RenderedDoor(np.zeros_like(room())).empty()
    door.scene = room()
    assert door.empty(2).pipeline.scene.tamper is None


@pytest.mark.parametrize("size", [(200, 150), (800, 600), (640, 360)])
def test_another_frame_size_neither_ends_tampering_nor_starts_it(size):
    for view, tamper in ((room(3), "changed"), (room(), None)):
        door = tampered(view)
        for step in range(20):
            door.pipeline.step(Frame(resize(view, *size), door.time_s + step / 10))
            assert door.pipeline.scene.tamper == tamper


def test_time_without_frames_does_not_count_towards_the_half_hour():
    door = tampered().empty(10, fps=0.2)
    door.time_s += 3600
    assert door.empty(30, fps=0.2).pipeline.scene.tamper == "changed"


def test_a_new_bundle_or_a_camera_fault_does_not_make_the_door_forget():
    door = tampered()
    door.pipeline.end_scene()
    assert door.empty().pipeline.scene.tamper == "changed"
