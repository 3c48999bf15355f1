"""Draws sunglasses and masks on faces, since the data has nobody who wears them."""

from collections.abc import Callable

import cv2
import numpy as np

from doorface.vision.model.arrays import Image
from doorface.vision.model.geometry import similarity_transform, transform_points
from doorface.vision.model.profile import Profile, find_faces
from doorface.vision.model.watch import DEFAULT_MIN_FACE_PX
from doorface.vision.recognize.five_point import TEMPLATE

Outline = list[tuple[int, int]]
Part = tuple[Outline, tuple[int, int, int]]
"""A polygon on the aligned view, and its colour."""


def _lens(x: int) -> Outline:
    return [(int(across), int(down)) for across, down in cv2.ellipse2Poly((x, 53), (17, 13), 0, 0, 360, 15)]


SUNGLASSES: list[Part] = [
    (outline, (22, 20, 20)) for outline in (_lens(37), _lens(75), [(16, 45), (96, 45), (96, 49), (16, 49)])
]
MASK: list[Part] = [
    ([(16, 68), (56, 61), (96, 68), (92, 98), (72, 120), (40, 120), (20, 98)], (225, 200, 160)),
    *(([(24, y), (88, y), (88, y + 1), (24, y + 1)], (195, 170, 135)) for y in (78, 88, 98)),
]
COVERS = {"sunglasses": SUNGLASSES, "mask": MASK}


def wearing(cover: list[Part], profile: Profile) -> Callable[[Image], Image]:
    """Puts the cover on the face nearest the middle. Everyone gets the same one, which is the hardest case."""

    def dress(image: Image) -> Image:
        middle = np.array(image.shape[1::-1]) / 2
        faces = find_faces(profile.detector, image, DEFAULT_MIN_FACE_PX)
        face = min(faces, key=lambda face: float(np.linalg.norm(face.box.centre - middle)), default=None)
        dressed = image.copy()
        if face and face.landmarks is not None:
            to_image = similarity_transform(TEMPLATE, face.landmarks)
            for outline, colour in cover:
                points = np.round(16 * transform_points(to_image, np.array(outline, float))).astype(np.int32)
                cv2.fillPoly(dressed, [points], colour, cv2.LINE_AA, shift=4)
        return dressed

    return dress
