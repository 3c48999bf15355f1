from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorface.vision.decide.match import Match
from doorface.vision.decide.verdict import Verdict
from doorface.vision.model.events import Reason
from doorface.vision.profiles import LEARNED_THRESHOLDS
from support import directions, resident

FACE, OTHER_FACE = directions(2)
PEOPLE = [resident("Ann", [FACE]), resident("Bob", [OTHER_FACE])]


def view(ann, bob=0.0, flaw=None, features=FACE):
    return Match(features, np.array([ann, bob]), flaw)


def visit(views, step_s=0.1, people=PEOPLE):
    """Plays scored views and flaws to a verdict, as the pipeline does, until they or the track end."""
    verdict, events = Verdict(1, people, LEARNED_THRESHOLDS, 0), []
    for index, each in enumerate(views):
        (verdict.weigh if isinstance(each, Match) else verdict.note_unreadable)(each, index * step_s)
        if verdict.is_contradicted:
            break
        events += verdict.announce(index * step_s)
    return [(event.type.value, event.person and event.person.name, event.reason) for event in events + verdict.close()]


NAMED = [("recognized", "Ann", None), ("left", "Ann", None)]
STRANGER = [("unknown", None, None), ("left", None, None)]


def test_two_good_views_name_a_resident_once():
    assert visit([view(0.8)] * 2) == visit([view(0.8)] * 500) == NAMED


def test_one_view_names_nobody_however_good():
    assert visit([view(1.0)]) == [("left", None, Reason.TOO_BRIEF)]


def test_a_near_miss_that_lingers_for_ten_minutes_is_never_named():
    assert visit([view(0.54)] * 6000) == [("unknown", None, Reason.UNCERTAIN), ("left", None, None)]


def test_views_that_match_nobody_count_against_a_name():
    assert ("recognized", "Ann", None) not in visit([view(0.9), view(0.1)] * 100)


def test_two_residents_who_both_match_get_no_name():
    assert visit([view(0.8, 0.75)] * 50) == [("left", None, Reason.UNCERTAIN)]


@pytest.mark.parametrize("step_s", [0.1, 0.5])
def test_a_stranger_is_reported_once(step_s):
    assert visit([view(0.2)] * 200, step_s) == STRANGER


def test_a_stranger_who_hurries_past_is_reported_on_leaving():
    assert visit([view(0.2)] * 3) == STRANGER


def test_a_resident_with_a_bad_first_half_second_is_no_stranger():
    assert visit([view(0.35)] * 5 + [view(0.8)] * 8) == NAMED


def test_poor_views_do_not_make_a_stranger():
    assert visit([view(0.1, flaw=Reason.TOO_SMALL)] * 50) == [("left", None, Reason.TOO_SMALL)]


def test_an_unreadable_face_is_unknown_with_its_reason_after_ten_seconds():
    assert visit([Reason.TOO_DARK] * 99) == [("left", None, Reason.TOO_DARK)]
    assert visit([Reason.TOO_DARK] * 102) == [("unknown", None, Reason.TOO_DARK), ("left", None, None)]


def test_a_name_may_follow_unknown():
    assert visit([view(0.3)] * 20 + [view(0.8)] * 10) == [STRANGER[0], *NAMED]


@pytest.mark.parametrize("successor", [view(0.1), view(0.42), view(0.5, 0.8)])
def test_a_name_does_not_pass_to_whoever_takes_over_the_track(successor):
    assert visit([view(0.8)] * 5 + [successor] * 10) == [NAMED[0], ("left", "Ann", Reason.IDENTITY_CHANGED)]


def test_a_name_survives_a_few_bad_views():
    assert visit([view(0.8)] * 3 + [view(0.4)] * 5 + [view(0.8)] + [view(0.1, flaw=Reason.BLURRED)] * 15) == NAMED


def test_a_second_stranger_in_the_same_track_ends_it():
    events = visit([view(0.1)] * 20 + [view(0.1, features=OTHER_FACE)] * 5)
    assert events == [STRANGER[0], ("left", None, Reason.IDENTITY_CHANGED)]


def test_a_larger_household_asks_for_a_closer_match():
    crowd = [*PEOPLE, *[PEOPLE[1]] * 998]
    assert visit([view(0.59)] * 15) == NAMED
    assert visit([Match(FACE, np.array([0.59, *[0] * 999]))] * 15, people=crowd) == [("left", None, Reason.UNCERTAIN)]


def test_a_residents_own_threshold_holds_for_her_alone():
    people = [replace(PEOPLE[0], min_score=0.75), PEOPLE[1]]
    assert all(name is None for _, name, _ in visit([view(0.78)] * 50, people=people))
    assert visit([view(0.9)] * 3, people=people) == NAMED
    assert visit([view(0, 0.7)] * 3, people=people)[0] == ("recognized", "Bob", None)


def test_a_face_that_is_nearly_as_like_a_marked_stranger_gets_no_name():
    assert all(name is None for _, name, _ in visit([replace(view(0.8), stranger_score=0.75)] * 50))


def test_a_lucky_moment_does_not_name_someone_who_has_lingered():
    lucky = [view(0.6)] * 15
    assert visit(lucky) == NAMED
    assert all(name is None for _, name, _ in visit([view(0.48)] * 600 + lucky))
    assert visit([view(0.48)] * 600 + [view(0.8)] * 5)[-2:] == NAMED


def test_a_turned_face_shows_a_stranger_only_when_far_from_everybody():
    def turned(score):
        return Match(FACE, np.array([score, 0]), Reason.TURNED_AWAY, is_oblique=True)

    assert visit([turned(0.15)] * 4, 0.4) == STRANGER
    assert visit([turned(0.4)] * 10, 0.4) == [("left", None, Reason.TURNED_AWAY)]


score = st.floats(-0.3, 1)


@given(st.lists(st.builds(view, score, score, st.sampled_from([None, Reason.BLURRED])) | st.just(Reason.TOO_DARK)))
def test_each_event_fires_at_most_once_and_in_order(views):
    kinds = [kind for kind, _, _ in visit(views, 0.5)]
    assert kinds in (["left"], ["unknown", "left"], ["recognized", "left"], ["unknown", "recognized", "left"])


@given(st.lists(st.builds(view, st.floats(-0.3, 0.55), st.floats(-0.3, 0.55)), min_size=20))
def test_no_run_of_weak_views_adds_up_to_a_name(views):
    assert all(name is None for _, name, _ in visit(views))


@pytest.mark.parametrize("before", [3, 7, 8])
def test_a_face_that_has_matched_a_resident_well_is_never_a_stranger(before):
    """As from one dark or tiny photo, which few views of the person match."""
    views = [view(0.35)] * before + [view(0.79)] + [view(0.35)] * 200
    assert visit(views) == [("left", None, Reason.UNCERTAIN)]


def test_two_residents_who_both_match_well_are_no_stranger_however_long_they_wait():
    assert visit([view(0.8, 0.75)] * 200) == [("left", None, Reason.UNCERTAIN)]


def test_a_good_match_after_unknown_leaves_the_verdict_open():
    assert visit([view(0.2)] * 20 + [view(0.79)]) == [STRANGER[0], ("left", None, Reason.UNCERTAIN)]


def test_a_glimpse_of_a_residents_photo_does_not_shield_the_stranger_who_holds_it():
    views = [view(0.9), *[view(0.1, features=OTHER_FACE)] * 5]
    assert visit(views) == [("left", None, Reason.IDENTITY_CHANGED)]


def test_a_marked_stranger_or_a_removed_look_alike_is_a_stranger_however_well_she_matches():
    assert visit([replace(view(0.8), stranger_score=0.95)] * 20) == STRANGER
    people = [replace(PEOPLE[0], min_score=0.75), PEOPLE[1]]
    assert visit([view(0.7)] * 200, people=people)[0][0] == "unknown"


@given(st.lists(st.builds(view, score, score), min_size=1))
def test_no_unknown_event_carries_a_good_score(views):
    verdict = Verdict(1, PEOPLE, LEARNED_THRESHOLDS, 0)
    for index, each in enumerate(views):
        verdict.weigh(each, index * 0.5)
        assert all(event.score < 0.65 for event in verdict.announce(index * 0.5) if event.type == "unknown")
