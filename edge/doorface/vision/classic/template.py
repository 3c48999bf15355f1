"""Template matching by the sum of absolute differences (Gupta 3.3)."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face, transform_points, upright_crop, upright_transform

TEMPLATE_PX = 20
SEARCH_PX = 32
# The mean difference, in standard deviations of the template, beyond which the face is not there.
MAX_MISMATCH = 0.6


class Template:
    def __init__(self, image: Image, face: Face) -> None:
        self._pixels = upright_crop(image, face, TEMPLATE_PX).astype(np.float32)

    def match(self, image: Image, guess: Face) -> Face | None:
        """The best place near `guess`, at its size and roll. Its confidence is 0, since no detector vouches for it."""
        mismatch = sad(upright_crop(image, guess, SEARCH_PX, TEMPLATE_PX), self._pixels) / self._pixels.size
        row, column = np.unravel_index(mismatch.argmin(), mismatch.shape)
        if mismatch[row, column] >= MAX_MISMATCH * self._pixels.std():
            return None
        to_frame = cv2.invertAffineTransform(upright_transform(guess, TEMPLATE_PX, SEARCH_PX))
        x, y = transform_points(to_frame, np.array([column, row]) + TEMPLATE_PX / 2).tolist()
        return Face(Box.around(x, y, guess.box.w, guess.box.h), guess.roll_deg, 0.0)


def sad(search: Image, template: Floats) -> Floats:
    """(3.17), at every place where the template fits."""
    return np.asarray(np.abs(sliding_window_view(search, template.shape) - template).sum(axis=(2, 3)))
