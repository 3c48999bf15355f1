"""Alignment by five landmarks."""

import math

import numpy as np

from doorface.arrays import Floats, Image
from doorface.geometry import Face, similarity_transform, transform_points, warp
from doorface.recognize.view import VIEW_PX, View

# The ArcFace template, on which SFace was trained.
TEMPLATE = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
# How far the nose stands out, in eye distances. Fitted to the pan angles of Pointing'04.
NOSE_DEPTH = 0.55


class FivePointAligner:
    def align(self, image: Image, face: Face) -> View:
        assert face.landmarks is not None, "this aligner needs a detector that gives landmarks"
        return view_from_landmarks(image, face, face.landmarks)


def view_from_landmarks(image: Image, face: Face, landmarks: Floats) -> View:
    matrix = similarity_transform(landmarks, TEMPLATE)
    across = transform_points(matrix, landmarks)[:, 0]
    nose_offset, eye_distance = across[2] - across[[0, 1, 3, 4]].mean(), across[1] - across[0]
    turn_deg = math.degrees(math.atan2(nose_offset, NOSE_DEPTH * eye_distance))
    cut_off = bool((landmarks < 0).any() or (landmarks >= image.shape[1::-1]).any())
    return View(face, warp(image, matrix, VIEW_PX), turn_deg, cut_off)
