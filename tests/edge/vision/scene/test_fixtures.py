"""Posters and people who stand still."""

import numpy as np

from measure import scenes
from rendered import STRANGER, RenderedDoor, head

POSTER = head(features=STRANGER)


def swaying():
    return [POSTER.moved([[1, 0, across], [0, 1, across / 2]]) for across in np.linspace(-2, 2, 5)]


def test_a_poster_raises_one_alert_however_often_it_is_hidden():
    door = RenderedDoor()
    for _ in range(4):
        door.show([POSTER], 2, fps=5).empty(2, fps=5)
    assert door.story == ["unknown", "left"]


def test_a_poster_loses_its_track_after_a_minute_and_gets_none_in_another_light():
    door = RenderedDoor().show([POSTER], 65, fps=1)
    assert (door.story, door.pipeline.tracks) == (["unknown", "left"], [])
    door.camera.confirm = None
    door.change = scenes.infrared
    assert door.show([POSTER], 3, fps=2).story == ["unknown", "left"]


def test_a_person_who_stands_still_keeps_a_track_and_is_reported_at_each_visit():
    door = RenderedDoor().show(swaying(), 70, fps=1)
    assert door.story == ["unknown"]
    assert door.empty(3, fps=5).show(swaying(), 2).story == ["unknown", "left", "unknown"]


def test_a_visitor_in_front_of_a_poster_is_seen():
    door = RenderedDoor().show([POSTER], 65, fps=1)
    assert door.show([head(15).moved([[1, 0, 6], [0, 1, 4]])], 1).story[2:] == ["recognized"]
