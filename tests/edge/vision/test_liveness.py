"""`authenticated`, on a real head that turns, and on what an impostor could make of that video."""

import cv2
import numpy as np
import pytest

from doorface.vision.liveness.head_turn import MEMORY_S
from doorface.vision.liveness.screen import Surroundings
from doorface.vision.model.box import Box
from doorface.vision.model.events import EventType
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import resize
from doorface.vision.model.profile import find_faces
from doorface.vision.pipeline import Pipeline
from doorface_trainer import samples
from doorface_trainer.enrol.build import enrol
from doorface_trainer.enrol.people import find_people
from measure import spoofs
from measure.study import images_of
from support import shared

FPS = 10


@pytest.fixture(scope="module")
def turning():
    """A resident's first five seconds."""
    return images_of(shared("data") / "visits/nrc/whole/p04/take2.mp4")[:100:2]


@pytest.fixture(scope="module")
def door(study):
    (folder,) = (each for each in find_people(study.data / "visits/nrc/enrol") if each.person.name == "p04")
    resident, _ = enrol(folder, study.profile("learned"))
    return lambda: Pipeline(study.profile("learned"), [resident])


def times_of(pipeline, images):
    times = {kind: [] for kind in EventType}
    for index, image in enumerate(images):
        for event in pipeline.step(Frame(image, index / FPS)):
            times[event.type].append(index / FPS)
    return times[EventType.RECOGNIZED], times[EventType.AUTHENTICATED]


def room(seed=0):
    blotches = np.random.default_rng(seed).integers(60, 220, (30, 40, 3), np.uint8)
    return cv2.resize(blotches, (spoofs.WIDTH, spoofs.HEIGHT), interpolation=cv2.INTER_CUBIC)


def test_a_turning_head_is_authenticated_after_its_name_and_at_most_every_five_seconds(door, turning):
    (recognized_s,), authenticated_s = times_of(door(), [*turning, *turning[::-1]] * 2)
    assert len(authenticated_s) >= 2
    assert recognized_s <= authenticated_s[0]
    assert np.diff(authenticated_s).min() >= 5 - 1e-9


def test_old_evidence_never_authenticates_again(door, turning):
    _, authenticated_s = times_of(door(), [*turning, *[turning[-1]] * 150])
    assert max(authenticated_s) <= len(turning) / FPS + MEMORY_S


def test_the_hub_is_told_until_the_head_has_turned(door, turning):
    pipeline = door()
    times_of(pipeline, [turning[0]] * 10)
    assert [track.awaiting_turn for track in pipeline.tracks] == [True]
    pipeline = door()
    times_of(pipeline, turning)
    assert [track.awaiting_turn for track in pipeline.tracks] == [False]


def test_classic_never_authenticates_nor_asks_for_a_turn(study, turning, tmp_path):
    samples.write_video(tmp_path / "resident" / "clip.mp4", turning[:20], FPS)
    classic = study.profile("classic")
    pipeline = Pipeline(classic, [enrol(find_people(tmp_path)[0], classic)[0]])
    recognized_s, authenticated_s = times_of(pipeline, turning)
    assert recognized_s and not authenticated_s
    assert not any(track.awaiting_turn for track in pipeline.tracks)


@pytest.mark.parametrize("other", [8, 14, 20, 30])
def test_two_frames_of_that_video_swapped_are_not_authenticated(door, turning, other):
    rng = np.random.default_rng(other)
    images = [spoofs.noisy(turning[other * (step // 3 % 2)], 3, rng) for step in range(60)]
    assert times_of(door(), images)[1] == []


@pytest.mark.parametrize("photo_first", [False, True])
def test_a_live_stranger_lends_nothing_to_a_residents_photo(door, study, turning, photo_first):
    stranger = [resize(image, 320, 240) for image in images_of(study.data / "visits/nrc/whole/p02/take2.mp4")[:60:2]]
    detector = study.profile("learned").detector
    here, there = (
        find_faces(detector, image, 24)[0].box.centre for image in (turning[0], stranger[0 if photo_first else -1])
    )
    photo = [np.roll(turning[0], (round(there[1] - here[1]), round(there[0] - here[0])), axis=(0, 1))] * 30
    recognized_s, authenticated_s = times_of(door(), photo + stranger if photo_first else stranger + photo)
    assert (len(recognized_s), authenticated_s) == (1, [])


@pytest.mark.parametrize(("width_px", "shake_px"), [(250, 0), (250, 1.5)], ids=["on a stand", "in the hand"])
def test_that_video_on_a_screen_is_not_authenticated(door, turning, width_px, shake_px):
    recognized_s, authenticated_s = times_of(
        door(), spoofs.on_screen(turning, room(), np.random.default_rng(0), width_px, shake_px)
    )
    assert (len(recognized_s), authenticated_s) == (1, [])


HEAD = Box.around(200, 130, 50, 50)


def test_a_closed_frame_is_a_bezel_and_a_door_frame_behind_a_body_is_not():
    framed = cv2.rectangle(np.full((300, 400, 3), 170, np.uint8), (120, 50), (280, 230), (20, 20, 20), 8)
    assert Surroundings(framed, HEAD).has_bezel()
    assert Surroundings(
        cv2.warpAffine(framed, cv2.getRotationMatrix2D(HEAD.centre, 14, 1), (400, 300)), HEAD
    ).has_bezel()
    with_body = cv2.ellipse(framed, (200, 300), (65, 140), 0, 0, 360, (90, 60, 60), cv2.FILLED)
    assert not Surroundings(with_body, HEAD).has_bezel()


def test_surroundings_that_travel_with_the_head_give_a_picture_away():
    before, moved_head = Surroundings(room(), HEAD), Box.around(206, 130, 50, 50)
    assert Surroundings(np.roll(room(), 6, axis=1), moved_head).moved_since(before)
    assert not Surroundings(room(), moved_head).moved_since(before)
    passer_by = np.hstack([np.roll(room(), 6, axis=1)[:, :170], room()[:, 170:]])
    assert not Surroundings(passer_by, moved_head).moved_since(before)
