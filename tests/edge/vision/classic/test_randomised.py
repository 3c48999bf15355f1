"""Gupta's Algorithm 3 and the colour fallback, on the sample faces."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from doorface.vision.model.frame import Frame
from doorface.vision.model.profile import find_faces
from doorface.vision.pipeline import Pipeline
from doorface.vision.profiles import load_profile
from doorface.vision.track.track import Track
from doorface_trainer.demo import samples
from doorface_trainer.enrol.build import enrol
from doorface_trainer.enrol.people import find_people
from doorface_trainer.networks.profile_models import profile_models

BLIND = SimpleNamespace(scan=lambda *_: [], confirm=lambda *_: None)
STEP_PX = 3


@pytest.fixture(scope="module")
def gupta():
    return load_profile("gupta", profile_models("gupta"))


@pytest.fixture(scope="module")
def walks():
    return {name: samples.walk_past(samples.orl_photos(number)[0], 1) for name, number in (("ann", 10), ("bob", 1))}


@pytest.fixture(scope="module")
def residents(gupta, walks, tmp_path_factory):
    people = tmp_path_factory.mktemp("people")
    for name, frames in walks.items():
        samples.write_video(people / name / "clip.mp4", frames)
    return {folder.person.name: enrol(folder, gupta)[0] for folder in find_people(people)}


@pytest.fixture(scope="module")
def picture(walks):
    """One that Ann is enrolled from, since `gupta` names only a near copy."""
    return walks["ann"][15]


def without_detector(profile):
    """Leaves the search nothing to go by but a resident's manifold, and colour if the profile uses it."""
    return replace(profile.locator, cascade=BLIND, template_matching=False)


def track_on(profile, image, resident=None):
    track = Track(1, image, find_faces(profile.detector, image, 48)[0], 0.0)
    track.resident = resident
    track.advance(0.1)
    return track


@pytest.mark.parametrize("direction", [-1, 1])
def test_algorithm_3_follows_a_named_resident_whom_the_detector_has_lost(gupta, residents, picture, direction):
    detector = SimpleNamespace(scan=gupta.detector.scan, confirm=gupta.detector.confirm)
    profile = replace(gupta, detector=detector, locator=replace(without_detector(gupta), cascade=detector))
    pipeline = Pipeline(profile, list(residents.values()))
    times = iter(np.arange(50) / 10)
    while not any(track.person for track in pipeline.tracks):
        pipeline.step(Frame(picture, next(times)))
    (before,) = pipeline.tracks
    assert before.person == residents["ann"].person

    vars(detector).update(vars(BLIND))
    for step in range(1, 21):
        pipeline.step(Frame(np.roll(picture, direction * STEP_PX * step, axis=1), next(times)))
    (after,) = pipeline.tracks
    assert after.number == before.number
    assert after.face.box.centre[0] - before.face.box.centre[0] == pytest.approx(direction * 20 * STEP_PX, abs=10)


def test_algorithm_3_needs_a_name_and_proposes_no_wall(gupta, residents, picture):
    search = without_detector(gupta)
    assert search.propose(picture, track_on(gupta, picture, residents["ann"])).confidence == 0
    assert search.propose(np.full_like(picture, 60), track_on(gupta, picture, residents["ann"])) is None
    assert search.propose(picture, track_on(gupta, picture)) is None


def test_classic_follows_a_lost_face_by_its_colours_but_not_onto_a_wall(carphone):
    picture = carphone[0]
    classic = load_profile("classic", profile_models("classic"))
    search, track = without_detector(classic), track_on(classic, picture)
    proposal = search.propose(np.roll(picture, 16, axis=1), track)
    assert proposal.box.centre[0] - track.face.box.centre[0] == pytest.approx(16, abs=6)
    assert proposal.confidence == 0
    assert search.propose(np.full_like(picture, (200, 120, 40)), track) is None
