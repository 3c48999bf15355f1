"""Which sightings are learned from, and what they do to a face."""

import math
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from doorface.bundle.person_file import MAX_POSES
from doorface.vision.model.manifold import unit
from doorface.vision.profiles import LEARNED_THRESHOLDS
from doorface_trainer.enrol.learning import Learner, Rivals
from doorface_trainer.enrol.manifold import join_manifolds
from enrolling import score
from support import resident

HER, OTHER, *LIGHTS = np.linalg.qr(np.random.default_rng(0).standard_normal((128, 60)))[0].T
ANN, THRESHOLDS = resident("ann", [HER]), replace(LEARNED_THRESHOLDS, calibration=None)
NOW, DAY, YEAR = datetime(2026, 1, 1, tzinfo=timezone.utc), timedelta(days=1), timedelta(days=365)


def turned(degrees, towards=OTHER):
    """Her face, changed by that angle. At 60 degrees it no longer matches."""
    return math.cos(math.radians(degrees)) * HER + math.sin(math.radians(degrees)) * towards


def learner(*others, marked=(), anchor=ANN):
    rivals = Rivals([anchor, *(resident("bea", [each]) for each in others)], marked, THRESHOLDS)
    return Learner(anchor, rivals, THRESHOLDS)


def taught(*faces, apart=YEAR, by=None):
    pictures = []
    for index, face in enumerate(faces):
        pictures = (by or learner()).learn(pictures, {str(index): face}, NOW + index * apart)
    return pictures


def keys(pictures):
    return [each.key for each in pictures]


def test_one_picture_raises_the_score_of_that_look_and_leaves_the_owners_pose():
    face = learner().face(taught(turned(50)))
    assert score(face, turned(50)) > score(ANN, turned(50)) + 0.2
    assert np.array_equal(face.manifold.means[:1], ANN.manifold.means)


def test_a_sighting_that_does_not_itself_match_teaches_nothing_whatever_the_door_said():
    assert not taught(turned(63))


def test_a_sighting_that_adds_nothing_is_not_kept():
    assert keys(taught(turned(10), turned(50), turned(48), turned(50, LIGHTS[0]))) == ["1", "3"]


def test_a_sighting_needs_a_clear_lead_over_every_resident_and_marked_stranger():
    sighting, rival = turned(53), unit(0.55 * OTHER + 0.83 * LIGHTS[0])
    assert 0.1 < sighting @ HER - sighting @ rival < 0.2
    assert taught(sighting, by=learner(LIGHTS[0]))
    assert not taught(sighting, by=learner(rival))
    assert not taught(sighting, by=learner(marked=[rival]))


def test_nothing_is_learned_that_would_make_someone_else_a_look_alike():
    sister = unit(0.38 * HER + 0.25 * OTHER + 0.89 * LIGHTS[0])
    assert not learner(sister).has_look_alike()
    assert turned(35) @ HER - turned(35) @ sister > 0.3
    assert not taught(turned(35), by=learner(sister))


def test_a_face_is_followed_over_years_but_not_over_days():
    faces = (turned(32), turned(69))
    assert keys(taught(*faces, apart=DAY)) == ["0"]
    first, second = taught(*faces, apart=YEAR)
    assert (first.through, second.through) == (set(), {"0"})


def test_no_chain_of_pictures_leads_to_a_face_that_is_unlike_the_owners():
    faces = [unit(turned(degrees) + 0.6 * light) for degrees, light in zip(range(30, 91, 3), LIGHTS, strict=False)]
    assert min(each.features @ HER for each in taught(*faces)) > 0.3


def test_no_pose_drifts_far_from_the_owners_pictures():
    faces = [
        unit(turned(degrees) + 0.55 * light) for degrees, light in zip((40, 55, 60, 65, 65, 65), LIGHTS, strict=False)
    ]
    pictures = taught(*faces)
    assert len(pictures) == len(faces)
    assert (learner().face(pictures).manifold.means @ HER).min() > 0.749


def test_few_are_kept_and_one_a_month_replaces_the_most_redundant():
    full = taught(*(turned(50, light) for light in LIGHTS[:9]), apart=DAY)
    assert keys(full) == list("012345")
    like_the_third = turned(50, unit(LIGHTS[2] + 1.2 * LIGHTS[10]))
    later = learner().learn(full, {"new": like_the_third}, NOW + 40 * DAY)
    assert keys(later) == [*"01345", "new"]


def test_a_face_with_all_the_poses_that_a_file_holds_loses_none():
    crowded = replace(ANN, manifold=join_manifolds([ANN.manifold] * MAX_POSES))
    assert not taught(turned(50), by=learner(anchor=crowded))


def test_what_got_in_through_a_deleted_photo_goes_with_it():
    both = replace(ANN, manifold=join_manifolds([ANN.manifold, resident("ann", [OTHER]).manifold]))
    pictures = taught(turned(50, LIGHTS[0]), unit(0.4 * HER + OTHER + 0.7 * LIGHTS[1]), by=learner(anchor=both))
    assert (keys(pictures), keys(learner().recheck(pictures, is_new_anchor=True))) == (["0", "1"], ["0"])


def test_a_picture_that_is_like_a_newly_marked_stranger_goes_with_those_learned_through_it():
    through_it = unit(0.42 * HER + 0.3 * OTHER + 0.3 * LIGHTS[0] + 0.8 * LIGHTS[2])
    pictures = taught(unit(turned(25) + 0.9 * LIGHTS[0]), through_it, turned(50, LIGHTS[1]))
    assert [each.through for each in pictures] == [set(), {"0"}, set()]
    assert keys(learner(marked=[LIGHTS[0]]).recheck(pictures, is_new_anchor=False)) == ["2"]


@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(0, 90), st.integers(0, 7), st.integers(0, 200)), max_size=14))
def test_whatever_comes_a_recheck_with_nothing_changed_keeps_every_picture(visits):
    pictures, now = [], NOW
    for index, (degrees, light, days) in enumerate(visits):
        pictures = learner().learn(pictures, {str(index): turned(degrees, LIGHTS[light])}, now := now + days * DAY)
    assert len(pictures) <= 6
    assert learner().recheck(pictures, is_new_anchor=False) == pictures
