"""Tells a wheel cap, a drain cover or a rosette from a face: it looks the same after a part of a turn."""

import cv2
import numpy as np

from doorface.vision.model.arrays import Image
from doorface.vision.model.geometry import Face, upright_crop

# No such thing was detected with more confidence than this, and most faces are, so they are spared the test.
MAX_CONFIDENCE = 0.915
# A pattern with 3 to 10 spokes repeats at one of these.
TURNS_DEG = (72, 90, 103, 120)
# Seen from the side, a circle is narrower.
WIDENINGS = (1.0, 1.15)
MIN_CORRELATION = 0.72
FACE_PX, MIDDLE_PX, CROP_PX = 32, 24, 52


def is_wheel(image: Image, face: Face) -> bool:
    return face.confidence < MAX_CONFIDENCE and symmetry(image, face) >= MIN_CORRELATION


def symmetry(image: Image, face: Face) -> float:
    """The best correlation of the turned middle with any part of the whole. The box is seldom centred on the axis."""
    grey = upright_crop(image, Face(face.box), CROP_PX, FACE_PX).astype(np.float32)
    detail = cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 2.5)
    best = 0.0
    for widening in WIDENINGS:
        whole = cv2.resize(detail, None, fx=widening, fy=1)
        centre = (whole.shape[1] - 1) / 2, (CROP_PX - 1) / 2
        for turn_deg in TURNS_DEG:
            matrix = cv2.getRotationMatrix2D(centre, turn_deg, 1)
            matrix[:, 2] += (MIDDLE_PX - 1) / 2 - np.array(centre)
            middle = cv2.warpAffine(whole, matrix, (MIDDLE_PX, MIDDLE_PX))
            # A blank middle would correlate with anything.
            if middle.std() > 0.1:
                best = max(best, float(cv2.matchTemplate(whole, middle, cv2.TM_CCOEFF_NORMED).max()))
    return best
