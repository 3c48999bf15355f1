"""Alignment by five landmarks."""

import math

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face, similarity_transform, transform_points, upright_transform, warp
from doorface.vision.model.view import VIEW_PX, View

# The ArcFace template, on which SFace was trained.
TEMPLATE = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
# Where a Viola-Jones box lies on the template. Every classic model uses this box.
BOX_CENTRE = np.array([56.0, 61.0])
BOX_SIDE = 88.0
# How far the nose stands out, in eye distances. Fitted to the pan angles of Pointing'04.
NOSE_DEPTH = 0.55


class FivePointAligner:
    def align(self, image: Image, face: Face) -> View:
        assert face.landmarks is not None, "this aligner needs a detector that gives landmarks"
        return view_from_landmarks(image, face, face.landmarks)


class BoxAligner:
    """Aligns by the detection's box alone, as Gupta does."""

    def align(self, image: Image, face: Face) -> View:
        to_frame = cv2.invertAffineTransform(upright_transform(face, BOX_SIDE, 0))
        return view_from_landmarks(image, face, transform_points(to_frame, TEMPLATE - BOX_CENTRE))


def view_from_landmarks(image: Image, face: Face, landmarks: Floats) -> View:
    matrix = similarity_transform(landmarks, TEMPLATE)
    across = transform_points(matrix, landmarks)[:, 0]
    nose_offset, eye_distance = across[2] - across[[0, 1, 3, 4]].mean(), across[1] - across[0]
    yaw_deg = math.degrees(math.atan2(nose_offset, NOSE_DEPTH * eye_distance))
    cut_off = bool((landmarks < 0).any() or (landmarks >= image.shape[1::-1]).any())
    return View(face, warp(image, matrix, VIEW_PX), yaw_deg, cut_off)


def face_from_landmarks(landmarks: Floats, confidence: float = 1.0) -> Face:
    to_frame = similarity_transform(TEMPLATE, landmarks)
    side = BOX_SIDE * math.hypot(*to_frame[0, :2])
    centre_x, centre_y = transform_points(to_frame, BOX_CENTRE).tolist()
    return Face(
        Box.around(centre_x, centre_y, side, side),
        math.degrees(math.atan2(to_frame[1, 0], to_frame[0, 0])),
        confidence,
        landmarks,
    )
