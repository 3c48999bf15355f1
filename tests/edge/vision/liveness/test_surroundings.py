"""A head that turns is authenticated in the known scene, and not on a screen in front of it."""

import cv2
import numpy as np
import pytest

from doorface.vision.liveness.bezel import bezel_share
from doorface.vision.model.box import Box
from measure import scenes
from rendered import RenderedDoor, on_screen, room, turning, wall

NAMED, PROVEN = ["recognized"], ["recognized", "authenticated"]


@pytest.mark.parametrize("change", scenes.CHANGES)
def test_a_resident_is_authenticated_through_ordinary_changes(change):
    door = RenderedDoor().empty()
    door.change = scenes.CHANGES[change]
    assert (door.empty(1.5).show(turning()).story, door.pipeline.scene.tamper) == (PROVEN, None)


@pytest.mark.parametrize("scene", [wall(140), np.full_like(room(), 140)], ids=["mostly blank", "blank"])
def test_a_resident_is_authenticated_before_a_blank_wall(scene):
    assert RenderedDoor(scene).empty().show(turning()).story == PROVEN


def test_someone_who_is_there_from_the_start_is_authenticated():
    assert RenderedDoor().show(turning()).story == PROVEN


def test_a_video_that_fills_the_view_is_tampering():
    door = RenderedDoor().empty().show([on_screen(each, 0, 0, 400, 300) for each in turning()], 4)
    assert (door.story, door.withheld, door.pipeline.scene.tamper) == (NAMED, "tampered", "changed")
    assert not door.pipeline.tracks[0].awaiting_turn


@pytest.mark.parametrize("edges", [(135, 50, 265, 300), (140, 55, 400, 300)], ids=["phone", "corner"])
def test_a_video_over_part_of_the_view_is_a_screen(edges):
    """Each reaches the frame's lower edge, so that no closed bezel gives it away."""
    door = RenderedDoor().empty().show([on_screen(each, *edges) for each in turning()])
    assert (door.story, door.withheld, door.pipeline.scene.tamper) == (NAMED, "screen_suspected", None)


def test_a_resident_is_authenticated_when_leaves_cast_shadows_on_a_blank_wall():
    door = RenderedDoor(wall(140)).empty(0.3)
    door.change = scenes.leaf_shadows
    assert door.empty(0.3).show(turning()).story == PROVEN


def test_a_screen_that_first_shows_an_empty_room_is_not_learned():
    door = RenderedDoor().empty()
    door.scene = room().copy()
    door.scene[20:, 90:310] = room(7)[20:, 90:310]
    assert door.empty(240, fps=0.5).show(turning(), 4).story == NAMED


def test_what_has_stood_behind_the_visitor_for_five_minutes_is_part_of_the_scene():
    door = RenderedDoor().empty()
    door.scene = room().copy()
    door.scene[20:, 90:310] = room(7)[20:, 90:310]
    assert door.empty(320, fps=0.5).show(turning()).story == PROVEN


def test_a_closed_frame_is_a_bezel_and_a_door_frame_behind_a_body_is_not():
    face = Box.around(200, 130, 50, 50)
    framed = cv2.rectangle(np.full((300, 400, 3), 170, np.uint8), (120, 50), (280, 230), (20, 20, 20), 8)
    assert bezel_share(framed, face) > 0.9
    assert bezel_share(cv2.warpAffine(framed, cv2.getRotationMatrix2D(face.centre, 14, 1), (400, 300)), face) > 0.9
    assert bezel_share(cv2.ellipse(framed, (200, 300), (65, 140), 0, 0, 360, (90, 60, 60), cv2.FILLED), face) < 0.9
