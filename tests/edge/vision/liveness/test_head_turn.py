"""When a rendered head is authenticated, and what the door says while it is not."""

from dataclasses import replace

import numpy as np
import pytest

from doorface.vision.liveness.authentication import WALK_UP_S
from doorface.vision.liveness.rules import MEMORY_S, REPEAT_AFTER_S, Rule
from measure.rule_ablation import without
from rendered import ANN, STRANGER, RenderedDoor, flat, head, turning
from scripted import like

NAMED, PROVEN = ["recognized"], ["recognized", "authenticated"]


def walked_up(likeness, door=None, seed=0, at_the_door=0.78):
    """A turn at this likeness to the resident, and then a face that is hers for certain, and holds still."""
    approach = [replace(each, features=like(ANN, likeness, seed)) for each in turning()]
    still = replace(turning()[-1], features=like(ANN, at_the_door))
    # A face that is lost for a moment is scored again at once, and not when a stranger's next turn is due.
    return (door or RenderedDoor()).empty(0.3).show([*approach, None, None, *[still] * 10])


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
    door = RenderedDoor(liveness=False).empty().show(turning())
    assert (door.story, door.withheld, door.pipeline.tracks[0].awaiting_turn) == (NAMED, "no_liveness_check", False)


def test_frames_that_may_be_old_earn_nothing_until_a_fresh_one_shows_the_face():
    door = RenderedDoor().empty().show(turning(), is_fresh=False)
    assert (door.story, door.withheld) == (NAMED, "stale_frames")
    assert door.show([None] * 2).story == NAMED
    assert door.show(turning()[-1:] * 2).story == PROVEN


def test_a_turned_photo_is_flat():
    door = RenderedDoor().empty().show(turning(38, flat), 6)
    assert (door.story, door.withheld) == (NAMED, "flat_face")


def test_the_margins_on_left_name_the_rule_that_held_a_track_back():
    door = RenderedDoor().empty(0.3).show([replace(each, landmarks=head().landmarks) for each in turning()])
    (left,) = door.pipeline.end_scene()
    assert [rule for rule, margin in left.margins.items() if margin < 0] == ["landmarks"]


def test_pairs_that_failed_count_against_a_track_for_longer_than_any_count_for_it():
    backwards = [
        replace(each, landmarks=other.landmarks) for each, other in zip(turning(), turning()[::-1], strict=True)
    ]
    with without(Rule.FIT, Rule.GLARE):
        door = RenderedDoor().empty(0.3).show(backwards, 4).show(turning()[:1], MEMORY_S, fps=3)
        assert door.show(turning()[:13]).story == NAMED


@pytest.mark.parametrize("stills", [2, 3])
def test_swapped_stills_are_not_authenticated(stills):
    assert RenderedDoor().empty(0.3).show(turning(15, steps=stills), 3).story == NAMED


def test_a_turn_from_before_the_name_counts_if_its_views_are_like_one_that_matches():
    """They are too far from the enrolled picture for any close look, so only the crops that were kept show them."""
    door = walked_up(0.315)
    assert door.story[-2:] == PROVEN
    assert door.times_of("authenticated")[0] - door.times_of("recognized")[0] <= 0.5


def test_a_turn_that_is_not_like_the_view_that_matches_lends_it_nothing():
    assert walked_up(0.315, seed=1).story[-1] == "recognized"


def test_a_removed_look_alikes_turn_lends_nothing_to_a_photo_that_is_like_her():
    assert walked_up(0.315, RenderedDoor(min_score=0.72), at_the_door=0.88).story[-1] == "recognized"


def test_a_blend_of_a_resident_and_a_stranger_does_not_vouch_for_the_strangers_turn():
    assert walked_up(0.1).story[-1] == "recognized"


@pytest.mark.parametrize("is_fresh", [True, False], ids=["judged in the turn", "judged on the photo"])
def test_a_strangers_turn_between_two_showings_of_a_photo_lends_it_nothing(is_fresh):
    """The stranger is alike enough to keep the track and its name, so only matching the turn's own views tells."""
    stranger = [replace(each, features=like(ANN, 0.47)) for each in turning()]
    door = RenderedDoor().empty(0.3).show(turning()[:1], 1).show(stranger, is_fresh=is_fresh)
    assert door.show(turning()[-1:], 1).story == NAMED


def test_every_frame_is_wanted_only_while_a_resident_walks_up():
    door = RenderedDoor().empty(0.3).show([head()], 0.5)
    assert door.pipeline.wants_every_frame
    assert not door.show([head()], WALK_UP_S + 1, fps=1).pipeline.wants_every_frame
    assert not RenderedDoor().empty(0.3).show(turning()).pipeline.wants_every_frame


def test_a_stranger_costs_no_liveness_work_and_no_further_frames(monkeypatch):
    monkeypatch.setattr("doorface.vision.liveness.look.Patch", None)
    monkeypatch.setattr("doorface.vision.liveness.approach.Approach.take", None)
    monkeypatch.setattr("doorface.vision.scene.background.Background.visible_in", None)
    door = RenderedDoor().empty().show([replace(each, features=STRANGER) for each in turning()])
    assert (door.story, door.pipeline.wants_every_frame) == (["unknown"], False)
