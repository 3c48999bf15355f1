"""Weber-faces (Gupta 3.4): what is left of a picture when slowly varying light is divided out."""

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face, upright_crop
from doorface.vision.model.manifold import unit
from doorface.vision.model.view import View
from doorface.vision.recognize.five_point import BOX_CENTRE, BOX_SIDE

ALPHA = 2.0
SMOOTHING_PX = 0.75
CROP_PX = 24
CROP_SHARE_OF_BOX = 0.85
_CENTRE_MINUS_NEIGHBOURS = np.array([[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]], np.float32)


def weber_face(grey: Image) -> Floats:
    """(3.20), from -π/2 to π/2. Smoothing first, and a floor under the divisor, keep noise from ruling the shadows."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), SMOOTHING_PX)
    return np.asarray(np.arctan(ALPHA * cv2.filter2D(smooth, -1, _CENTRE_MINUS_NEIGHBOURS) / (smooth + 0.5)))


def weber_picture(grey: Image) -> Image:
    return np.asarray((weber_face(grey) / np.pi + 0.5) * 255, np.uint8)


def weber_features(grey: Image) -> Floats:
    face = weber_face(grey).ravel()
    return unit(face - face.mean())


def crop_features(image: Image, face: Face) -> Floats:
    """The Weber-face of a box as it stands, with no further alignment."""
    return weber_features(upright_crop(image, face, CROP_PX, CROP_PX / CROP_SHARE_OF_BOX))


class WeberFeatures:
    def extract(self, view: View) -> Floats:
        return crop_features(view.pixels, Face(Box.around(BOX_CENTRE[0], BOX_CENTRE[1], BOX_SIDE, BOX_SIDE)))
