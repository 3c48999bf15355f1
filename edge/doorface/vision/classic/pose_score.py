"""The AdaBoost score of a box (Gupta 3.1.2): high for a frontal face that is upright and centred in it."""

from collections.abc import Sequence

import numpy as np

from doorface.vision.classic.hog import hog
from doorface.vision.classic.weber import weber_picture
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.geometry import Face, upright_crop
from doorface.vision.network import Network

CROP_PX = 40
CELL_PX = 8


def pose_features(image: Image, face: Face) -> Floats:
    """HOG after illumination correction, as in Algorithm 2."""
    return hog(weber_picture(upright_crop(image, face, CROP_PX)), CELL_PX)


class PoseScore:
    def __init__(self, graph: bytes) -> None:
        self._network = Network(graph)

    def __call__(self, image: Image, faces: Sequence[Face]) -> Floats:
        """h(z) of (3.2) for each box, from -1 to 1."""
        return self._network.run(np.array([pose_features(image, face) for face in faces]))[0][:, 0]
