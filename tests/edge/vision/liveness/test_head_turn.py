"""The geometry behind `authenticated`, on a rendered head and on what an impostor could make of it."""

from dataclasses import replace

import numpy as np
import pytest

from doorface.vision.liveness.rules import MEMORY_S, REPEAT_AFTER_S
from rendered import ANN, STRANGER, RenderedDoor, creased, flat, head, turning
from scripted import like

NAMED, PROVEN = ["recognized"], ["recognized", "authenticated"]


@pytest.fixture
def any_number_of_pictures(monkeypatch):
    """Lifts the rule against a series of stills, which would hide the loss of another."""
    monkeypatch.setattr("doorface.vision.liveness.head_turn.DISTINCT_VIEWS", 1)


def test_a_turning_head_is_authenticated_after_its_name_and_at_most_every_five_seconds():
    door = RenderedDoor().empty().show(turning(), 8)
    assert door.story == [*PROVEN, "authenticated"]
    assert np.diff(door.times_of("authenticated"))[0] >= REPEAT_AFTER_S - 1e-9


def test_old_evidence_never_authenticates_again():
    door = RenderedDoor().empty().show(turning(), 4)
    door.show([turning()[1]], MEMORY_S).events.clear()
    assert door.show([turning()[1]], 6).story == []


def test_the_hub_is_told_until_the_head_has_turned():
    door = RenderedDoor().empty().show(turning()[:1], 1)
    assert (door.pipeline.tracks[0].awaiting_turn, door.withheld) == (True, "no_head_turn")
    door.show(turning())
    assert (door.pipeline.tracks[0].awaiting_turn, door.withheld) == (False, None)
    assert [event.withheld for event in door.pipeline.end_scene()] == [None]


def test_left_says_why_it_was_withheld():
    door = RenderedDoor().empty().show([head()], 1)
    assert [event.withheld for event in door.pipeline.end_scene()] == ["no_head_turn"]


def test_a_profile_without_the_check_never_authenticates_nor_asks_for_a_turn():
    door = RenderedDoor(liveness=None).empty().show(turning())
    assert (door.story, door.withheld, door.pipeline.tracks[0].awaiting_turn) == (NAMED, "no_liveness_check", False)


def test_frames_that_may_be_old_earn_nothing_until_a_fresh_one_shows_the_face():
    door = RenderedDoor().empty().show(turning(), is_fresh=False)
    assert (door.story, door.withheld) == (NAMED, "stale_frames")
    assert door.show([None] * 2).story == NAMED
    assert door.show(turning()[-1:] * 2).story == PROVEN


def test_a_turned_photo_is_flat():
    door = RenderedDoor().empty().show(turning(38, flat), 6)
    assert (door.story, door.withheld) == (NAMED, "flat_face")


@pytest.mark.usefixtures("any_number_of_pictures")
def test_a_photo_folded_down_the_nose_is_not_authenticated(monkeypatch):
    monkeypatch.setattr("doorface.vision.liveness.head_turn.MAX_BENT_STRICTNESS", 1)
    assert RenderedDoor().empty().show(turning(25, creased), 6).story == NAMED


def test_a_track_that_has_long_seemed_a_folded_photo_must_turn_further():
    assert RenderedDoor().empty().show(turning(10), 3).story == PROVEN
    door = RenderedDoor().empty().show(turning(25, creased), 4).show([head()])
    assert door.show(turning(10), 3).story == NAMED
    assert door.show(turning(), 3).story == PROVEN


@pytest.mark.parametrize("stills", [2, 3, 5])
@pytest.mark.parametrize("frames_each", [1, 3])
def test_swapped_stills_are_not_authenticated(stills, frames_each):
    series = [each for each in turning(15, steps=stills) for _ in range(frames_each)]
    assert RenderedDoor().empty().show(series, 5).story == NAMED


@pytest.mark.usefixtures("any_number_of_pictures")
def test_a_jump_between_two_groups_of_pictures_is_not_a_turn():
    shown = [head(yaw_deg) for yaw_deg in (-7, -7.2, -7.4, -7.6, 7, 7.2, 7.4, 7.6)]
    assert RenderedDoor().empty().show(shown, 4).story == NAMED


@pytest.mark.parametrize("is_fresh", [True, False], ids=["judged in the turn", "judged on the photo"])
def test_a_strangers_turn_lends_nothing_to_a_residents_photo(is_fresh):
    """The stranger is alike enough to keep the track and its name, so only matching the turn's own views tells."""
    stranger = [replace(each, features=like(ANN, 0.47)) for each in turning()]
    door = RenderedDoor().empty().show(turning()[:1], 1).show(stranger, is_fresh=is_fresh)
    assert door.show(turning()[-1:], 1).story == NAMED


def test_a_stranger_costs_no_liveness_work(monkeypatch):
    monkeypatch.setattr("doorface.vision.liveness.depth.Patch", None)
    monkeypatch.setattr("doorface.vision.scene.background.Background.visible_in", None)
    assert RenderedDoor().empty().show([replace(each, features=STRANGER) for each in turning()]).story == ["unknown"]
