"""A name belongs to a face, not to a track."""

import numpy as np
import pytest

from doorface.vision.model.events import Reason
from scripted import ScriptedDoor, Shown, like
from support import directions, resident

ANN, BOB, STRANGER = directions(3)
HOUSEHOLD = [resident("ann", [ANN]), resident("bob", [BOB])]
GREETED = [("recognized", "ann"), ("left", "ann")]
REPORTED = [("unknown", None), ("left", None)]
HARD_TO_READ = [{"yaw_deg": 45}, {"yaw_deg": 80}, {"size_px": 30}]


def with_ann(**options):
    door = ScriptedDoor(HOUSEHOLD, **options).show(1, Shown(like(ANN, 0.8)))
    assert door.names == ["ann"]
    return door


@pytest.mark.parametrize("pose", HARD_TO_READ, ids=str)
def test_a_stranger_who_is_hard_to_read_loses_the_name_and_is_reported(pose):
    door = with_ann().show(3.2, Shown(STRANGER, **pose))
    assert door.names == [None]
    assert door.show(11, Shown(STRANGER, **pose)).story() == GREETED + REPORTED


@pytest.mark.parametrize("pose", [{}, *HARD_TO_READ], ids=str)
def test_a_name_lapses_on_a_face_that_neither_confirms_nor_contradicts_it(pose):
    door = with_ann().show(3.2, Shown(like(ANN, 0.47), **pose))
    assert door.names == [None]
    assert door.story() == [("recognized", "ann"), ("left", None)]


def test_a_turned_stranger_who_is_a_little_like_the_resident_is_reported_in_the_end():
    assert with_ann().show(12, Shown(like(ANN, 0.26), yaw_deg=45)).story()[-2:] == REPORTED


@pytest.mark.parametrize("likeness", [0.35, 0.6])
def test_a_resident_who_looks_away_for_a_minute_is_greeted_once_and_never_unknown(likeness):
    door = with_ann().show(60, Shown(like(ANN, likeness), yaw_deg=70)).show(1, Shown(like(ANN, 0.8)))
    assert door.story() == GREETED


def test_one_good_view_does_not_bring_a_lapsed_name_back():
    door = with_ann().show(4, Shown(like(ANN, 0.4), yaw_deg=70))
    before = len(door.camera.extracted)
    while len(door.camera.extracted) == before:
        door.show(0.1, Shown(ANN))
    assert door.names == [None]
    assert door.show(0.5, Shown(ANN)).names == ["ann"]


def test_another_resident_who_takes_over_a_lapsed_track_gets_his_own_name():
    door = with_ann().show(4, Shown(like(ANN, 0.4), yaw_deg=70)).show(2, Shown(BOB, size_px=30))
    assert door.story()[-2:] == [("recognized", "bob"), ("left", "bob")]


def test_a_marked_look_alike_does_not_inherit_the_name():
    twin = like(ANN, 0.7, seed=1)
    door = with_ann(strangers=np.array([twin])).show(4, Shown(twin))
    assert door.story() == GREETED + REPORTED
    assert door.events[1].reason is Reason.IDENTITY_CHANGED


def test_a_name_does_not_lapse_for_want_of_budget():
    door = ScriptedDoor(HOUSEHOLD, effort=0.1).show(4, Shown(ANN))
    assert all(door.show(0.1, Shown(ANN)).names == ["ann"] for _ in range(100))
