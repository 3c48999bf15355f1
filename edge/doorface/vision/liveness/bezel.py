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
MIN_EDGE_SHARE = 0.9
# Many cameras leave a dark line round the picture.
PICTURE_MARGIN_PX = 3
# In face sizes from the face's centre: the nearest that a screen's edge can be.
MIN_EDGE_REACH = 0.55


def has_bezel(image: Image, face: Box) -> bool:
    """Straight edges on both sides, joined by one below. A doorway has the sides, but a body hides the third."""
    pixels, place = crop(image, face.scaled(2 * REACH_FACES).intersection(bounds(image)))
    grey = grey_of(rescale(pixels, FACE_PX / face.size)).astype(np.float32)
    x, y = (np.subtract(face.centre, (place.x, place.y)) * FACE_PX / face.size).tolist()
    inside = np.zeros(grey.shape, np.uint8)
    inside[PICTURE_MARGIN_PX:-PICTURE_MARGIN_PX, PICTURE_MARGIN_PX:-PICTURE_MARGIN_PX] = 1
    half = round(REACH_FACES * FACE_PX)
    for tilt_deg in TILTS_DEG:
        matrix = cv2.getRotationMatrix2D((x, y), tilt_deg, 1) + np.array([[0, 0, half - x], [0, 0, half - y]])
        level, seen = (cv2.warpAffine(each, matrix, (2 * half, 2 * half)) for each in (grey, inside))
        if _is_enclosed(level, seen > 0):
            return True
    return False


def _is_enclosed(grey: Floats, seen: Image) -> bool:
    across, down = (np.abs(cv2.Sobel(grey, -1, *order, scale=1 / 8)) for order in ((1, 0), (0, 1)))
    upright = _edges(across, down, seen, (1, 3))
    level = _edges(down, across, seen, (3, 1))
    centre, gap = len(grey) // 2, round(MIN_EDGE_REACH * FACE_PX)
    for bottom in centre + gap + np.flatnonzero(level[centre + gap :, centre - gap : centre + gap].all(axis=1)):
        columns = np.flatnonzero(upright[centre - gap : bottom - 2].mean(axis=0) >= MIN_EDGE_SHARE)
        left, right = columns[columns < centre - gap], columns[columns > centre + gap]
        if len(left) and len(right) and level[bottom, left[-1] : right[0]].mean() >= MIN_EDGE_SHARE:
            return True
    return False


def _edges(normal: Floats, along: Floats, seen: Image, slack: tuple[int, int]) -> Image:
    """Widened a little, since perspective keeps a screen's edges from being quite square."""
    mask = seen & (normal >= MIN_EDGE_STEP) & (normal >= EDGE_DIRECTION_RATIO * along)
    return cv2.dilate(mask.astype(np.uint8), np.ones(slack, np.uint8))
