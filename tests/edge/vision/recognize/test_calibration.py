from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorface.vision.model.manifold import unit
from doorface.vision.model.view import View
from doorface.vision.profiles import LEARNED_THRESHOLDS
from doorface.vision.recognize.brighten import MIN_BRIGHTNESS, Brightened
from doorface.vision.recognize.gallery import Gallery
from doorface.vision.recognize.matcher import ManifoldMatcher
from doorface_trainer.enrol.manifold import join_manifolds
from scripted import PIXELS, Shown, like
from support import directions, resident

CALIBRATION = LEARNED_THRESHOLDS.calibration
CENTRES = CALIBRATION.centres
# The middle of the densest kind of face, which is an infant's.
CROWDED = unit(CENTRES[np.argsort(CENTRES @ CENTRES[CALIBRATION.view_offset(CENTRES).argmax()])[-10:]].mean(axis=0))
(RARE,) = directions(1)


def score(manifold, features, calibration=CALIBRATION):
    gallery = Gallery([manifold], calibration)
    return gallery.score(features, gallery.prior, 0)[0][0]


def test_the_same_likeness_names_a_rare_face_and_not_a_crowded_one():
    rare, crowded = (score(resident("ann", [face]).manifold, like(face, 0.62)) for face in (RARE, CROWDED))
    assert crowded < LEARNED_THRESHOLDS.match_score < 0.6 < rare


def test_a_rare_enrolled_face_earns_no_lower_threshold():
    assert CALIBRATION.view_offset(RARE) < 0 == CALIBRATION.enrolled_offset(RARE)


def test_a_crowded_pose_costs_only_the_views_that_match_it():
    usual, masked = resident("ann", [RARE]).manifold, resident("ann", [CROWDED]).manifold
    for alone, view in ((usual, like(RARE, 0.7)), (masked, like(CROWDED, 0.7))):
        raw_change = score(join_manifolds([usual, masked]), view, None) - score(alone, view, None)
        assert score(join_manifolds([usual, masked]), view) - score(alone, view) == pytest.approx(raw_change, abs=0.01)


def test_a_marked_stranger_is_scored_on_the_residents_scale():
    matcher = ManifoldMatcher([resident("ann", [CROWDED])], np.array([CROWDED]), CALIBRATION)
    view = like(CROWDED, 0.8)
    assert matcher.stranger_score(view) == pytest.approx(matcher.scorer().scores(None, view, 0)[0], abs=1e-4)


@given(st.sampled_from([RARE, CROWDED]), st.floats(-1, 1))
def test_a_score_keeps_its_range(face, likeness):
    assert -1 <= score(resident("ann", [face]).manifold, like(face, likeness)) <= 1


def test_only_a_dark_view_is_brightened():
    class Meter:
        def extract(self, view):
            return view.brightness

    bright = View(Shown(RARE).face, PIXELS, 0, False)
    assert Brightened(Meter()).extract(bright) == bright.brightness
    assert Brightened(Meter()).extract(replace(bright, pixels=PIXELS // 5)) == pytest.approx(MIN_BRIGHTNESS, abs=1)
