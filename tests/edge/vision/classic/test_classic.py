"""The papers' own methods: on sample faces, which need no shared folder, and then against floors on real data."""

import numpy as np
import pytest

from doorface.vision.classic.template import sad
from doorface.vision.classic.weber import weber_features
from measure import components, detector
from measure.papers import closed_set
from measure.study import Study
from measure.tracking import measure_clip
from measure.visits import run_protocol, tally
from support import command, events_of, shared, story, succeeded


@pytest.fixture(scope="module")
def study():
    return Study(shared("data"), None)


@pytest.mark.parametrize("profile", ["classic", "gupta", "kumar"])
def test_each_chain_runs_by_itself_and_names_no_stranger(profile, people, carl_visit, stranger_visit, tmp_path):
    succeeded(command("doorface-train", "build", people, "-o", tmp_path / "bundle", "--profile", profile))
    # The papers' own features hardly carry from one clip to the next.
    carl_visit = carl_visit if profile == "classic" else people / "carl" / "clip.mp4"
    events = events_of(command("doorface", "replay", "--bundle", tmp_path / "bundle", carl_visit, stranger_visit))
    carl, stranger = (
        [each for each in events if each["source"] == str(visit)] for visit in (carl_visit, stranger_visit)
    )
    assert carl[-1]["score"] > stranger[-1]["score"]
    assert {each["person"] for each in stranger} == {None}
    if profile == "classic":
        assert story(carl) == [("recognized", "carl"), ("left", "carl")]
    assert "authenticated" not in {event["event_type"] for event in events}


def test_a_weber_face_hardly_notices_a_slope_of_light():
    texture = np.random.default_rng(0).uniform(120, 250, (40, 40))
    lit = (texture * np.linspace(0.2, 1, 40)).astype(np.uint8)
    assert weber_features(texture.astype(np.uint8)) @ weber_features(lit) > 0.9


def test_the_sum_of_absolute_differences():
    assert sad(np.array([[1, 2, 4], [0, 3, 9]]), np.array([[2.0, 4.0], [3.0, 9.0]])).tolist() == [[12, 0]]


@pytest.mark.parametrize("clip", ["david", "man"])
def test_faces_are_covered(study, clip):
    result = measure_clip(study, "classic", clip)
    assert result.covered >= 0.87
    assert not any(event.person for event in result.events)


def test_frames_are_named_in_the_closed_set(study):
    _, read, right = closed_set(study, study.profile("classic"), study.residents("classic", "nrc"), every=4)
    assert right >= 0.86 * read


def test_residents_are_named_and_nobody_wrongly(study):
    total = tally(run_protocol(study, "classic", "nrc"))
    assert total.wrong == total.residents_unknown == 0
    assert total.named >= 0.5 * total.residents


def test_the_detector_finds_upright_faces(study):
    folder = study.data / "cmu-mit"
    photos = [photo for name in detector.UPRIGHT for photo in detector.photos_in(folder / name)][::4]
    rates = detector.detection_rates(detector.scans(study)["ICA + SVM"], photos, detector.labelled_faces(folder))
    assert rates[detector.ALARMS_PER_PHOTO.index(1)] >= 0.8


def test_roll_is_recovered(study):
    assert all(np.median(errors) <= 5 for errors in components.roll_errors(study, people=4).values())


def test_the_aam_fits_unseen_people(study):
    fits = components.aam_fits(study, every=16)[components.DEFAULT_START, True]
    assert np.median([error for error, _ in fits]) <= 0.06


def test_weber_faces_are_named_under_any_light(study):
    assert components.yale_accuracy(study, weber_features) >= 0.9
