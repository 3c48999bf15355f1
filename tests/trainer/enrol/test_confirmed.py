"""`people/NAME/confirmed/`: this is her."""

import numpy as np
import pytest

from doorface.vision.model.manifold import unit
from doorface_trainer.demo import samples
from doorface_trainer.enrol.build import build
from doorface_trainer.evaluate.playback import play_images
from enrolling import ANN, BOB, EVE, album, enrolled, household, portrait, remarks, save, score, together
from measure.occlusion import SUNGLASSES, wearing
from support import directions, near

HER, SISTER, OUTSIDER, COVER, OTHER_COVER = directions(5)
COVERED = unit(HER + 2.6 * COVER)
USUAL = {f"people/ann/{index}.jpg": [face] for index, face in enumerate(near(HER, 3))}
MATCH = 0.5


def test_a_face_that_does_not_match_is_enrolled_only_once_confirmed_and_the_usual_face_loses_nothing():
    (filed,) = household(USUAL | {"people/ann/door.jpg": [COVERED]}).enrolments
    (confirmed,) = household(USUAL | {"people/ann/confirmed/door.jpg": [COVERED]}).enrolments
    assert "does not match" in remarks(filed.verdicts)["door.jpg"]
    assert not remarks(confirmed.verdicts)
    (next_visit,) = near(COVERED, 1)
    assert score(filed.resident, next_visit) < MATCH < score(confirmed.resident, next_visit)
    assert score(confirmed.resident, HER) == pytest.approx(score(filed.resident, HER), abs=0.03)


def test_a_stranger_in_the_same_sunglasses_stays_out():
    theirs = unit(OUTSIDER + 1.1 * COVER)
    (ann,) = household(USUAL | {"people/ann/confirmed/door.jpg": [COVERED]}).residents
    assert theirs @ COVERED > 0.6
    assert score(ann, theirs) < theirs @ COVERED - 0.1


@pytest.mark.parametrize(
    ("others", "face", "why"),
    [
        ({"people/bea/0.jpg": [SISTER]}, unit(HER + 1.5 * SISTER), "it looks more like bea"),
        ({"strangers/him.jpg": [OUTSIDER]}, unit(HER + 1.5 * OUTSIDER), "marked in him.jpg, whom it would let in"),
        ({}, OUTSIDER, "it would let strangers in"),
        (
            {"people/bea/0.jpg": [unit(SISTER + 0.4 * COVER)], "people/bea/confirmed/too.jpg": [COVERED]},
            COVERED,
            "bea",
        ),
    ],
)
def test_a_confirmation_that_would_give_someone_else_her_name_is_refused(others, face, why):
    ann = household(USUAL | others | {"people/ann/confirmed/door.jpg": [face]}).enrolments[0]
    assert why in remarks(ann.verdicts)["door.jpg"]
    assert len(ann.resident.manifold.means) == 1


def test_a_companion_in_a_confirmed_picture_is_not_enrolled():
    companion = unit(HER + 3 * SISTER)
    files = {"people/ann/confirmed/both.jpg": [HER, companion], "people/ann/confirmed/which.jpg": [COVERED, companion]}
    (ann,) = household(
        USUAL | files, prominence=lambda file, face: 5 if "both" in file and face is companion else 1
    ).enrolments
    assert "it is not clear which is ann" in remarks(ann.verdicts)["which.jpg"]
    assert score(ann.resident, companion) < 0.4


def test_a_clip_that_would_stop_the_build_does_not_once_confirmed():
    clips = {"people/ann/usual.mp4": near(HER, 30)}
    (problem,) = household(clips | {"people/ann/mask.mp4": near(COVERED, 30)}).problems
    assert "sub-folder 'confirmed'" in problem
    (ann,) = household(clips | {"people/ann/confirmed/mask.mp4": near(COVERED, 30)}).residents
    assert score(ann, COVERED) > MATCH


def test_many_confirmations_add_few_poses():
    files = {f"people/ann/confirmed/{n}.jpg": [unit(HER + 2 * each)] for n, each in enumerate(directions(40, seed=3))}
    (ann,) = household(USUAL | files).residents
    assert len(ann.manifold.means) <= 7
    assert ann.manifold.transitions.sum(axis=1) == pytest.approx(np.ones(len(ann.manifold.means)))


def test_a_missed_visit_is_named_after_one_confirmation_and_a_stranger_dressed_alike_is_not(learned, tmp_path):
    def dressed(person, shot):
        return wearing(SUNGLASSES, learned)(together(portrait(person, shot)))

    def names(person):
        played = play_images(learned, enrolled(tmp_path, learned).residents, [dressed(person, 5)] * 12, 10)
        return {event.person.name for _, event in played.events if event.person}

    album(tmp_path / "ann", BOB)
    assert names(BOB) == set()
    save(tmp_path / "ann" / "confirmed" / "door.jpg", dressed(BOB, 4))
    assert (names(BOB), names(EVE)) == ({"ann"}, set())


def test_a_damaged_or_empty_confirmed_clip_is_left_out_and_confirmed_files_alone_enrol(bundle, tmp_path):
    people = tmp_path / "people"
    album(people / "ann", ANN, 1)
    samples.write_video(people / "ann" / "confirmed" / "wall.mp4", np.zeros((3, 96, 96, 3), np.uint8))
    (people / "ann" / "confirmed" / "bad.mp4").write_bytes(b"junk" * 999)
    album(people / "eve" / "Confirmed", EVE, 1)
    ann, eve = build(people, tmp_path / "home", "learned", lambda: bundle.models, "home").enrolments
    assert set(remarks(ann.verdicts)) == {"bad.mp4", "wall.mp4"}
    assert eve.resident
