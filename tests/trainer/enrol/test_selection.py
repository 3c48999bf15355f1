"""Nobody but a folder's owner enters their manifold."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from doorface.vision.classic.profiles import CLASSIC_THRESHOLDS
from doorface.vision.model.events import Person
from doorface.vision.model.geometry import rescale
from doorface.vision.model.manifold import unit
from doorface.vision.profiles import LEARNED_THRESHOLDS
from doorface_trainer.demo import samples
from doorface_trainer.enrol.extraction import extract
from doorface_trainer.enrol.findings import Findings
from doorface_trainer.enrol.people import PersonFolder
from doorface_trainer.enrol.selection import select
from doorface_trainer.enrol.subject import AmbiguousSubjectError, choose_subject
from enrolling import ANN, BOB, CAL, EVE, album, enrolled, household, portrait, remarks, save, score, together
from measure.study import images_of
from support import appearance, directions, near, shared

NOT_THEM = 0.4


@pytest.fixture(scope="module")
def face_of(learned, tmp_path_factory):
    def features(person, shot=9):
        path = save(tmp_path_factory.mktemp("probe") / "probe.png", together(portrait(person, shot)))
        return extract(path, learned).appearances[0].features

    return features


def test_a_larger_bystander_in_a_group_photo_is_left_out(learned, face_of, tmp_path):
    album(tmp_path / "ann", ANN, 2)
    save(tmp_path / "ann" / "party.png", together(portrait(BOB), portrait(EVE, scale=2.5), portrait(ANN, 2)))
    (ann,) = enrolled(tmp_path, learned).enrolments
    assert [(verdict.views, len(verdict.other_faces)) for verdict in ann.verdicts] == [(1, 0), (1, 0), (1, 2)]
    assert score(ann.resident, face_of(ANN)) > 0.6
    assert max(score(ann.resident, face_of(person, 0)) for person in (BOB, EVE)) < NOT_THEM


def test_a_misfiled_photo_changes_nothing_even_beside_a_single_video(learned, people, bundle, tmp_path):
    shutil.copytree(people / "carl", tmp_path / "carl")
    save(tmp_path / "carl" / "misfiled.png", together(portrait(EVE)))
    (carl,) = enrolled(tmp_path, learned).enrolments
    assert remarks(carl.verdicts) == {"misfiled.png": "the face does not match carl's other pictures"}
    assert np.array_equal(carl.resident.manifold.means, bundle.residents[1].manifold.means)


def test_a_partner_who_is_nearer_the_lens_in_every_photo_is_not_guessed_at_until_enrolled(learned, face_of, tmp_path):
    for shot in range(3):
        save(tmp_path / "ann" / f"{shot}.png", together(portrait(ANN, shot + 3), portrait(BOB, shot + 3, scale=1.9)))
    (problem,) = enrolled(tmp_path, learned).problems
    assert "cannot tell who ann is" in problem
    album(tmp_path / "bob", BOB)
    ann, _ = enrolled(tmp_path, learned).residents
    assert score(ann, face_of(ANN)) > 0.6
    assert score(ann, face_of(BOB)) < NOT_THEM


def test_another_residents_photos_that_outnumber_the_owners_stop_the_build(learned, tmp_path):
    album(tmp_path / "bob", BOB)
    save(tmp_path / "ann" / "own.png", together(portrait(ANN)))
    for shot in (4, 5):
        save(tmp_path / "ann" / f"{shot}.png", together(portrait(BOB, shot)))
    (problem,) = enrolled(tmp_path, learned).problems
    assert "cannot tell who ann is" in problem
    assert "4.png looks like bob, and own.png shows someone else" in problem


def test_someone_in_the_background_is_not_enrolled_because_the_subject_is_blurred(learned, tmp_path):
    blurred = cv2.GaussianBlur(portrait(ANN, scale=3), (0, 0), 9)
    save(tmp_path / "ann" / "only.png", together(blurred, portrait(CAL, scale=1)))
    (problem,) = enrolled(tmp_path, learned).problems
    assert "no usable face of ann" in problem
    assert "in the background of only.png" in problem


@pytest.mark.parametrize("intrusion", ["beside", "cut", "dissolve"])
def test_a_bystander_in_the_video_is_not_enrolled(learned, carphone, tmp_path, intrusion):
    stranger = samples.walk_past(samples.orl_photos(1)[0])[25]
    if intrusion == "beside":
        frames = [np.hstack([own, np.pad(rescale(stranger, 0.5), ((0, 144), (0, 0), (0, 0)))]) for own in carphone[:30]]
    elif intrusion == "cut":
        frames = carphone[:45] + [stranger] * 12
    else:
        first, second = (together(portrait(person)) for person in (ANN, EVE))
        blends = [cv2.addWeighted(first, 1 - share, second, share, 0) for share in np.linspace(0, 1, 45)]
        frames, stranger = [first] * 90 + blends + [second] * 12, second
    samples.write_video(tmp_path / "people" / "carl" / "clip.mp4", frames)
    (carl,) = enrolled(tmp_path / "people", learned).enrolments
    (intruder,) = extract(save(tmp_path / "intruder.png", stranger), learned).appearances
    assert carl.verdicts[0].other_faces
    assert score(carl.resident, intruder.features) < NOT_THEM


def test_the_back_of_a_head_and_a_man_who_leans_in_are_not_enrolled(learned, tmp_path):
    clip = shared("data") / "tracking" / "girl.mp4"
    (tmp_path / "girl").mkdir()
    shutil.copy(clip, tmp_path / "girl")
    save(tmp_path / "girl" / "back.png", rescale(images_of(clip)[205], 3))
    (girl,) = enrolled(tmp_path, learned).enrolments
    views = [view for each in girl.selection.subject for view in each.views]
    assert len(views) > 50
    assert not [view for view in views if 7.4 < view.time_s < 9.4], "she has her back to the camera"
    assert min(view.features @ views[0].features for view in views) > 0.2
    assert set(remarks(girl.verdicts)) == {"back.png"}
    assert girl.verdicts[1].other_faces


def test_a_twins_misfiled_photo_is_left_out_and_the_pair_is_reported(learned, tmp_path):
    muct = shared("data") / "muct"
    for name, pattern in {"ann": "i247t*", "bea": "i248t*"}.items():
        (tmp_path / name).mkdir()
        for photo in muct.glob(pattern):
            shutil.copy(photo, tmp_path / name)
    shutil.copy(muct / "i248ua-fn.jpg", tmp_path / "ann")
    album(tmp_path / "cal", CAL)
    outcome = enrolled(tmp_path, learned)
    assert [remarks(each.verdicts) for each in outcome.enrolments] == [
        {"i248ua-fn.jpg": "it looks more like bea"},
        {},
        {},
    ]
    assert [(pair.first.name, pair.second.name) for pair in outcome.alike] == [("ann", "bea")]


def test_one_person_under_two_names_keeps_every_photo_and_is_reported(learned, tmp_path):
    for name in ("ann", "annie"):
        album(tmp_path / name, ANN)
    outcome = enrolled(tmp_path, learned)
    assert [len(each.selection.subject) for each in outcome.enrolments] == [3, 3]
    assert len(outcome.alike) == 1


def test_with_the_classic_features_a_lone_photo_needs_more_than_a_faint_likeness():
    own, other, light = directions(3)
    faces = {"clip.mp4": near(own, 30), "own.jpg": [unit(own + light)], "misfiled.jpg": [unit(own + 3 * other)]}
    findings = {Path(file): Findings([appearance(views, file)]) for file, views in faces.items()}
    folder = PersonFolder(Person("ann", "ann"), Path(), list(findings))
    (ann,) = select([folder], findings, [], CLASSIC_THRESHOLDS, {}).selections
    assert len(choose_subject(ann.appearances, CLASSIC_THRESHOLDS)) == 3
    assert [face.file.name for face in ann.subject] == ["clip.mp4", "own.jpg"]


def test_a_misfiled_live_photo_has_one_vote_and_not_three():
    own, other = directions(2)
    photos = [appearance([each], f"{index}.jpg") for index, each in enumerate(near(own, 2))]
    live = [appearance([other], "IMG_7.HEIC"), appearance(near(other, 30), "IMG_7.MOV")]
    assert choose_subject([*live, *photos], LEARNED_THRESHOLDS) == photos


def test_two_misfiled_photos_do_not_outvote_a_video():
    own, other = directions(2)
    photos = [appearance([each], f"{index}.jpg") for index, each in enumerate(near(other, 2))]
    with pytest.raises(AmbiguousSubjectError):
        choose_subject([appearance(near(own, 30)), *photos], LEARNED_THRESHOLDS)


def test_one_person_and_her_mirror_image_are_one_person(learned, tmp_path):
    for shot in range(2):
        save(tmp_path / "ann" / f"{shot}.png", together(portrait(ANN, shot), portrait(ANN, shot)[:, ::-1]))
    (ann,) = enrolled(tmp_path, learned).enrolments
    assert [verdict.views for verdict in ann.verdicts] == [2, 2]


def test_a_collage_enrols_unless_another_folder_has_a_look_alike():
    own, *days = directions(5)
    collage = {"people/ann/collage.jpg": [unit(own + 0.65 * day) for day in days[:2]]}
    assert len(household(collage).enrolments[0].selection.subject) == 1
    twins = household(collage | {"people/bea/both.jpg": [unit(own + 0.65 * day) for day in days[2:]]})
    assert ["two similar faces" in problem for problem in twins.problems] == [True, True]


def test_three_photos_from_different_years_enrol_and_two_or_a_pair_of_pairs_do_not():
    own, *years = np.eye(128)[:5]
    photos = [unit(own + 1.2 * year) for year in years]

    def folder(*faces):
        return household({f"people/ann/{index}.jpg": [face] for index, face in enumerate(faces)}).enrolments[0]

    assert len(folder(*photos[:3]).selection.subject) == 3
    assert len(folder(*photos[:2], years[3]).selection.subject) == 2
    assert folder(*photos[:2]).problem
    assert folder(*photos[:2], *photos[:2]).problem
    assert folder(*years[:3]).problem
