"""`--strangers DIR`: that is not me."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from doorface.bundle.archive import read_bundle
from doorface.errors import DoorfaceError
from doorface.files.names import STRANGERS
from doorface.vision.model.manifold import unit
from doorface.vision.profiles import LEARNED_THRESHOLDS, load_profile
from doorface.vision.recognize.matcher import ManifoldMatcher
from doorface_trainer.enrol.build import Options, build
from doorface_trainer.enrol.strangers import MAX_STRANGERS, fit_strangers
from doorface_trainer.evaluate.playback import play_visit
from enrolling import ANN, BOB, EVE, album, enrolled, portrait, remarks, save, together
from support import appearance, command, directions, near, resident, shared, succeeded


def names_given(bundle, profile, photos):
    plays = [play_visit(profile, bundle, photo) for photo in photos]
    return [next((event.person.name for _, event in each.events if event.person), None) for each in plays]


def test_a_marked_twin_is_no_longer_named_and_her_sister_still_is(weights, tmp_path):
    muct = shared("data") / "muct"
    for folder, pattern in {"people/ann": "i247[tu]*", "strangers/from the door": "i248t[ab]*"}.items():
        (tmp_path / folder).mkdir(parents=True)
        for photo in muct.glob(pattern):
            shutil.copy(photo, tmp_path / folder)
    arguments = ["people", "-o", "home", "--weights", weights, "--strangers", "strangers", "--no-cache"]
    result = succeeded(command("doorface-train", "build", *arguments, cwd=tmp_path))
    assert "i248ta-fn.jpg: it looks like ann" in result.stderr
    bundle = read_bundle(tmp_path / "home")
    marked = load_profile(bundle.profile, bundle.models)
    visits = [muct / "i247va-fn.jpg", muct / "i248va-fn.jpg"]
    assert names_given(bundle, replace(marked, matcher=ManifoldMatcher), visits) == ["ann", "ann"]
    assert names_given(bundle, marked, visits) == ["ann", None]


def test_a_residents_own_picture_and_her_face_beside_a_strangers_are_not_marked(learned, tmp_path):
    own = album(tmp_path / "people" / "ann", ANN, 4)
    marked = [
        shutil.copy(own[0], tmp_path / "mistake.png"),
        save(tmp_path / "both.png", together(portrait(EVE, scale=2), portrait(ANN, 9))),
    ]
    outcome = enrolled(tmp_path / "people", learned, marked)
    assert remarks(outcome.stranger_verdicts) == {"mistake.png": "this is ann, whom it would lock out"}
    assert [why for _, why in outcome.stranger_verdicts[1].other_faces] == ["this is ann, whom it would lock out"]
    assert len(outcome.strangers.features) == 1
    assert len(outcome.enrolments[0].selection.subject) == 4


def test_a_marked_face_leaves_the_manifold_that_it_had_got_into(learned, tmp_path):
    muct = shared("data") / "muct"
    (tmp_path / "ann").mkdir()
    for photo in [*muct.glob("i247t*"), muct / "i248ua-fn.jpg", muct / "i248va-fn.jpg"]:
        shutil.copy(photo, tmp_path / "ann")
    assert not remarks(enrolled(tmp_path, learned).enrolments[0].verdicts)
    outcome = enrolled(tmp_path, learned, [muct / "i248ua-fn.jpg"])
    assert remarks(outcome.enrolments[0].verdicts) == dict.fromkeys(
        ["i248ua-fn.jpg", "i248va-fn.jpg"], "it is marked as a stranger, by i248ua-fn.jpg"
    )


def test_a_marked_stranger_who_fills_most_of_a_folder_stops_the_build(learned, tmp_path):
    of_bob = album(tmp_path / "people" / "ann", BOB)
    save(tmp_path / "people" / "ann" / "own.png", together(portrait(ANN)))
    (problem,) = enrolled(tmp_path / "people", learned, [shutil.copy(of_bob[0], tmp_path / "not-me.png")]).problems
    assert "cannot tell who ann is" in problem
    assert "not-me.png" in problem


def test_a_poor_picture_of_a_resident_that_was_marked_by_mistake_leaves_her_the_margin():
    ann = directions(1)[0]
    mistake, *visits = near(ann, 30, spread=0.08, seed=1)
    household = [resident("ann", near(ann, 5))]
    (kept,) = fit_strangers([appearance([mistake])], household, LEARNED_THRESHOLDS).features
    assert (visits @ kept).max() < LEARNED_THRESHOLDS.match_score < (visits @ mistake).max()
    assert kept @ mistake > 0.9


def test_beyond_the_limit_the_faces_most_like_a_resident_are_kept():
    ann, *crowd = directions(MAX_STRANGERS + 50)
    marked = [appearance([face]) for face in [*crowd, unit(ann + 1.5 * crowd[0])]]
    strangers = fit_strangers(marked, [resident("ann", near(ann, 3))], LEARNED_THRESHOLDS)
    assert np.linalg.norm(strangers.features, axis=1) == pytest.approx(np.ones(MAX_STRANGERS))
    assert marked[-1] in strangers.kept


def test_an_empty_folder_of_strangers_adds_no_model(bundle, tmp_path):
    album(tmp_path / "people" / "ann", ANN, 1)
    (tmp_path / "none").mkdir()
    build(tmp_path / "people", tmp_path / "home", "learned", lambda: bundle.models, "home", Options(tmp_path / "none"))
    assert STRANGERS not in read_bundle(tmp_path / "home").models


def test_a_folder_of_strangers_among_the_people_is_refused(people, tmp_path):
    for folder, cause in ((people / "carl", "where it would be enrolled"), (people.parent, "holds the people folder")):
        with pytest.raises(DoorfaceError, match=cause):
            build(people, tmp_path / "home", "learned", dict, "home", Options(folder))
