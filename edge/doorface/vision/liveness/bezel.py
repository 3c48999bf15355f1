"""Finds the edge of a phone, a tablet or a print round a head."""

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import bounds, crop, grey_of, rescale

FACE_PX = 24
REACH_FACES = 3.5

TILTS_DEG = range(-20, 21, 4)
# In grey levels from one pixel to the next.
MIN_EDGE_STEP = 3.0
EDGE_DIRECTION_RATIO = 3.0
# Many cameras leave a dark line round the picture.
PICTURE_MARGIN_PX = 3
# In face sizes from the face's centre: the nearest that a screen's edge can be.
MIN_EDGE_REACH = 0.55


def bezel_share(image: Image, face: Box) -> float:
    """How complete the most complete frame round the face is, from 0 to 1: the share of its weakest edge that shows.

    A frame is a straight edge on each side, joined by one below. A doorway has the sides, but a body hides the third.
    """
    pixels, place = crop(image, face.scaled(2 * REACH_FACES).intersection(bounds(image)))
    grey = grey_of(rescale(pixels, FACE_PX / face.size)).astype(np.float32)
    x, y = (np.subtract(face.centre, (place.x, place.y)) * FACE_PX / face.size).tolist()
    inside = np.zeros(grey.shape, np.uint8)
    inside[PICTURE_MARGIN_PX:-PICTURE_MARGIN_PX, PICTURE_MARGIN_PX:-PICTURE_MARGIN_PX] = 1
    half = round(REACH_FACES * FACE_PX)
    best = 0.0
    for tilt_deg in TILTS_DEG:
        matrix = cv2.getRotationMatrix2D((x, y), tilt_deg, 1) + np.array([[0, 0, half - x], [0, 0, half - y]])
        level, seen = (cv2.warpAffine(each, matrix, (2 * half, 2 * half)) for each in (grey, inside))
        best = max(best, _enclosure(level, seen > 0))
    return best


def _enclosure(grey: Floats, seen: Image) -> float:
    across, down = (np.abs(cv2.Sobel(grey, -1, *order, scale=1 / 8)) for order in ((1, 0), (0, 1)))
    upright = _edges(across, down, seen, (1, 3))
    level = _edges(down, across, seen, (3, 1))
    centre, gap = len(grey) // 2, round(MIN_EDGE_REACH * FACE_PX)
    left, right = np.arange(centre - gap)[:, np.newaxis], np.arange(centre + gap + 1, len(grey))
    best = 0.0
    for bottom in centre + gap + np.flatnonzero(level[centre + gap :, centre - gap : centre + gap].all(axis=1)):
        sides, along = upright[centre - gap : bottom - 2].mean(axis=0), np.cumsum(level[bottom])
        between = (along[right] - along[left]) / (right - left)
        best = max(best, float(np.minimum(np.minimum(sides[left], sides[right]), between).max()))
    return best


def _edges(normal: Floats, along: Floats, seen: Image, slack: tuple[int, int]) -> Image:
    """Widened a little, since perspective keeps a screen's edges from being quite square."""
    mask = seen & (normal >= MIN_EDGE_STEP) & (normal >= EDGE_DIRECTION_RATIO * along)
    return cv2.dilate(mask.astype(np.uint8), np.ones(slack, np.uint8))
