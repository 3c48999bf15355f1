from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face
from doorface.vision.track.association import associate
from doorface.vision.track.kalman import KalmanFilter
from doorface.vision.track.mean_shift import MeanShift
from doorface.vision.track.track import Track
from doorface.vision.track.tracker import Tracker
from scripted import WALL, ScriptedCamera, ScriptedDoor, Shown
from support import directions, resident


def blob(x, y):
    return cv2.circle(np.full((240, 320, 3), (90, 60, 30), np.uint8), (x, y), 20, (120, 150, 210), cv2.FILLED)


def face_at(x, y=100, size=40, roll_deg=0):
    return Face(Box.around(x, y, size, size), roll_deg)


@pytest.mark.parametrize("fps", [2, 5, 30])
def test_kalman_predicts_steady_motion_at_any_frame_rate(fps):
    def truth(time_s):
        return face_at(50 + 30 * time_s, 100 - 10 * time_s, 40 + 4 * time_s, 5 * time_s)

    kalman = KalmanFilter(truth(0))
    for step in range(1, 3 * fps + 1):
        kalman.predict(1 / fps)
        kalman.correct(truth(step / fps))
    kalman.predict(0.5)
    assert vars(kalman.face.box) == pytest.approx(vars(truth(3.5).box), abs=0.5)
    assert kalman.face.roll_deg == pytest.approx(17.5, abs=0.5)


def test_kalman_smooths_a_jittery_detector():
    jitter = np.random.default_rng(0).normal(0, 2, 200)
    kalman, estimates = KalmanFilter(face_at(100)), []
    for offset in jitter:
        kalman.predict(1 / 30)
        kalman.correct(face_at(100 + offset))
        estimates.append(kalman.face.box.centre[0])
    assert np.std(estimates) < 0.75 * jitter.std()


def test_mean_shift_finds_a_target_that_moved():
    box, likeness = MeanShift(blob(100, 100), face_at(100).box).locate(blob(112, 92), face_at(100).box)
    assert box.centre == pytest.approx((112, 92), abs=3)
    assert likeness > 0.95


def test_mean_shift_admits_that_the_target_has_gone():
    assert MeanShift(blob(100, 100), face_at(100).box).locate(blob(280, 200), face_at(100).box)[1] < 0.3


def test_mean_shift_carries_a_track_between_detections():
    track = Track(1, blob(100, 100), face_at(100), 0)
    for step in range(1, 16):
        track.advance(step / 30)
        track.bridge(Frame(blob(100 + 4 * step, 100), 0))
    assert track.face.box.centre == pytest.approx((160, 100), abs=6)


def test_each_track_takes_the_nearest_face_of_its_size():
    left, right = (Track(number, blob(0, 0), face_at(x), 0) for number, x in ((1, 100), (2, 140)))
    faces = [face_at(135), face_at(100, size=100), face_at(108), face_at(300)]
    assert associate([left, right], faces, 0.2) == {left: faces[2], right: faces[0]}


def test_a_glance_follows_a_face_that_the_scan_misses_and_one_that_returns_gets_a_close_look():
    camera = ScriptedCamera()
    camera.shown, tracker = [Shown(directions(1)[0])], Tracker(camera.profile())
    tracker.update(Frame(WALL, 0))
    (track,), coarse = tracker.tracks, face_at(82, 60)
    camera.scan = lambda *_: []
    for step, (glanced, expected) in enumerate(
        [(coarse, coarse.box), (None, None), (coarse, camera.shown[0].face.box)]
    ):
        camera.glance = lambda *_, face=glanced: face
        tracker.update(Frame(WALL, (step + 1) / 5))
        assert (track.detection and track.detection.box) == expected


def test_a_crowd_is_searched_less_often_only_while_nobody_in_it_may_be_a_resident():
    ann, *others = directions(4)

    def searches(*faces):
        door = ScriptedDoor([resident("ann", [ann])], fps=15)
        door.camera.scan = Mock(wraps=door.camera.scan)
        door.show(4, *(Shown(face, size_px=36, x=30 + 50 * index) for index, face in enumerate(faces)))
        return door.camera.scan.call_count

    assert searches(*others) < searches(ann, *others[:2]) == searches(*others[:2])


@pytest.mark.parametrize(
    ("is_beside_stranger", "size_px", "waits"), [(True, 28, True), (True, 36, False), (False, 28, False)]
)
def test_only_a_distant_face_beside_a_stranger_waits_and_it_is_still_named(is_beside_stranger, size_px, waits):
    ann, other = directions(2)
    door, others = ScriptedDoor([resident("ann", [ann])]), [Shown(other, x=200)] * is_beside_stranger
    arrival = Shown(ann, size_px=size_px)
    door.show(1, *others).show(1.5, *others, arrival)
    assert ("ann" not in door.names) == waits
    assert "ann" in door.show(1.2, *others, arrival).names
