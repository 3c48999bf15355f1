"""The real networks on sample faces, with no files between."""

import cv2
import numpy as np
import pytest

from doorface.playback.benchmark import measure_costs
from doorface.vision.model.events import Reason
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import bounds, rescale
from doorface.vision.pipeline import Pipeline
from doorface_trainer.demo import samples
from measure.dim import dimmed

NAMED = [("recognized", "carl"), ("left", "carl")]


@pytest.fixture
def watch(learned, bundle):
    def watch(images, fps=30, effort=1.0):
        pipeline = Pipeline(learned, bundle.residents)
        events = [
            event for index, image in enumerate(images) for event in pipeline.step(Frame(image, index / fps), effort)
        ]
        return events + pipeline.end_scene()

    return watch


@pytest.fixture
def swaying(carphone):
    """Two seconds of one picture of Carl, which can earn a name and no more."""
    return [np.roll(carphone[70], (index % 5 - 2, index % 7 - 3), (0, 1)) for index in range(60)]


def told(events):
    return [(event.type.value, event.person and event.person.name) for event in events]


@pytest.mark.parametrize("fps", [2, 5, 10, 30])
def test_resident_and_stranger_side_by_side_at_any_frame_rate(watch, swaying, fps):
    stranger = samples.walk_past(samples.orl_photos(1)[0])
    events = watch([np.hstack(pair) for pair in zip(swaying, stranger, strict=True)][:: 30 // fps], fps)
    by_track = [told(event for event in events if event.track == track) for track in {event.track for event in events}]
    assert sorted(by_track) == [NAMED, [("unknown", None), ("left", None)]]


def test_three_photos_are_enough_to_be_known_from_a_fourth(watch):
    assert told(watch(samples.walk_past(samples.orl_photos(10)[3]))) == [("recognized", "Olga Ö"), ("left", "Olga Ö")]


@pytest.mark.parametrize(
    "change",
    [
        lambda image: cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR),
        lambda image: cv2.warpAffine(image, cv2.getRotationMatrix2D((176, 144), 30, 1), (352, 288)),
        lambda image: rescale(image, 7),
        lambda image: rescale(image, 0.3),
    ],
    ids=["infrared", "tilted", "huge", "tiny"],
)
def test_a_resident_is_named_whatever_the_camera(watch, swaying, change):
    assert told(watch([change(image) for image in swaying[::6]], 5)) == NAMED


def test_someone_who_stands_perfectly_still_keeps_one_track(watch, carphone):
    assert told(watch([carphone[70]] * 300, 10)) == NAMED


def test_someone_without_skin_colour_who_fades_in_is_found(watch, carphone):
    blue = carphone[70][:, :, ::-1]
    events = watch([(blue * min(1, step / 100)).astype(np.uint8) for step in range(130)], 10)
    assert {event.track for event in events} == {1}


def test_a_track_ends_while_the_video_goes_on(learned, bundle, carphone):
    pipeline = Pipeline(learned, bundle.residents)
    images = [carphone[70]] * 10 + [np.zeros_like(carphone[0])] * 20
    assert (
        told(event for index, image in enumerate(images) for event in pipeline.step(Frame(image, index / 10))) == NAMED
    )
    assert pipeline.tracks == []


def test_a_stranger_who_steps_into_a_residents_box_starts_afresh(watch, carphone):
    events = watch([carphone[70]] * 10 + [samples.walk_past(samples.orl_photos(1)[0])[25]] * 40, 10)
    assert told(events) == [*NAMED, ("unknown", None), ("left", None)]
    assert events[1].reason is Reason.IDENTITY_CHANGED
    assert [event.track for event in events] == [1, 1, 2, 2]


def test_low_effort_reaches_the_same_verdict(watch, swaying):
    assert told(watch(swaying, effort=0.25)) == NAMED


def test_a_change_in_half_a_face_does_not_shrink_its_box(learned, bundle, carphone):
    still = rescale(carphone[70], 2)
    (face,) = learned.detector.scan(still, bounds(still), 24)
    talking = still.copy()
    mouth_x, mouth_y = face.landmarks[3:].mean(axis=0).astype(int)
    cv2.circle(talking, (mouth_x, mouth_y + 10), 14, (60, 80, 130), cv2.FILLED)
    pipeline = Pipeline(learned, bundle.residents)
    for index in range(8):
        pipeline.step(Frame(talking if index % 2 else still, index / 5))
        assert [track.face.box.iou(face.box) > 0.8 for track in pipeline.tracks] == [True]


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 2), (33, 47)])
def test_odd_frame_sizes_give_no_event(watch, shape):
    assert watch(np.random.default_rng(0).integers(0, 255, (8, *shape, 3), np.uint8), 5) == []


def test_a_resident_is_named_through_dimness_and_noise(watch, swaying):
    rng = np.random.default_rng(0)
    assert told(watch([dimmed(rescale(image, 0.5), rng) for image in swaying])) == NAMED


def test_under_pressure_the_nearest_undecided_face_is_read_first(learned, bundle, carphone):
    far = np.zeros_like(carphone[70])
    far[:144, :176] = rescale(carphone[70], 0.5)
    image, pipeline = np.hstack([far, carphone[70]]), Pipeline(learned, bundle.residents)
    pipeline.step(Frame(image, 0), 0.5)
    read = []
    for time_s in (0.2, 0.21):
        pipeline.step(Frame(image, time_s), 0.5)
        read.append([track.face.box.x > 352 for track in pipeline.tracks if track.scores is not None])
    assert read == [[True], [False]]


def test_a_decided_face_is_seldom_read_and_an_empty_scene_seldom_scanned(learned, bundle, carphone):
    def calls(image):
        return measure_costs(learned, bundle.residents, (Frame(image, index / 30) for index in range(300))).calls

    assert 10 <= calls(carphone[70])["features"] <= 14
    assert 1 <= calls(np.full_like(carphone[70], 90))["scans"] <= 6


@pytest.mark.parametrize("person", [1, 5])
def test_an_upright_face_keeps_an_upright_box_between_close_looks(learned, bundle, person):
    pipeline = Pipeline(learned, bundle.residents)
    for index, image in enumerate(samples.walk_past(samples.orl_photos(person)[0])):
        pipeline.step(Frame(image, index / 30))
        assert abs(pipeline.tracks[0].face.roll_deg) < 8
