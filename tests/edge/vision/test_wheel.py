"""Round, patterned things get no track."""

import cv2
import numpy as np
import pytest

from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face
from doorface.vision.track.tracker import Tracker
from drawn import NAMES, face
from scripted import ScriptedCamera


def wheel(spokes):
    picture = cv2.circle(np.full((96, 96, 3), 40, np.uint8), (48, 48), 36, (190, 190, 190), cv2.FILLED, cv2.LINE_AA)
    for angle in np.linspace(0.3, 0.3 + 2 * np.pi, spokes, endpoint=False):
        cv2.circle(
            picture, (round(48 + 20 * np.cos(angle)), round(48 + 20 * np.sin(angle))), 5, (30, 30, 30), cv2.FILLED
        )
    return picture


def tracks_in(picture):
    """With a detector that takes anything for a face, unsurely and off its centre."""
    camera, found = ScriptedCamera(), Face(Box.around(51, 44, 56, 66), confidence=0.85)
    camera.scan, camera.confirm = (lambda *_: [found]), (lambda *_: found)
    tracker = Tracker(camera.profile())
    tracker.update(Frame(picture, 0))
    return len(tracker.tracks)


@pytest.mark.parametrize("spokes", range(3, 9))
def test_a_wheel_cap_gets_no_track(spokes):
    assert tracks_in(wheel(spokes)) == 0


@pytest.mark.parametrize("name", NAMES)
def test_a_face_of_which_the_detector_is_as_unsure_gets_one(name):
    assert tracks_in(face(name)) == 1
