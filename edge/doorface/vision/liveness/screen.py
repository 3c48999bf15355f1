"""Signs that a head is a video on a phone or tablet: a frame round it, or surroundings that move with it."""

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import bounds, crop, grey_of, rescale, transform_points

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

# Beside the head, clear of hair and above the shoulders.
BESIDE_FACES, ABOVE_FACES, BELOW_FACES = (0.9, 1.8), 1.0, 0.3
MIN_POINTS = 4
MIN_MOVE_PX = 0.4
MAX_RETURN_ERROR_PX = 0.5
MIN_MOVING_SHARE = 0.6


class Surroundings:
    """A small grey picture of what lies round a face."""

    def __init__(self, image: Image, face: Box) -> None:
        pixels, place = crop(image, face.scaled(2 * REACH_FACES).intersection(bounds(image)))
        self._grey = grey_of(rescale(pixels, FACE_PX / face.size))
        across, down = self._grey.shape[1] / place.w, self._grey.shape[0] / place.h
        self._from_frame = np.array(
            [[across, 0, (0.5 - place.x) * across - 0.5], [0, down, (0.5 - place.y) * down - 0.5], [0, 0, 1]]
        )
        self._face = face

    def has_bezel(self) -> bool:
        """Straight edges on both sides, joined by one below. A doorway has the sides, but a body hides the third."""
        x, y = transform_points(self._from_frame[:2], np.array(self._face.centre)).tolist()
        grey = self._grey.astype(np.float32)
        inside = np.zeros_like(self._grey)
        inside[PICTURE_MARGIN_PX:-PICTURE_MARGIN_PX, PICTURE_MARGIN_PX:-PICTURE_MARGIN_PX] = 1
        half = round(REACH_FACES * FACE_PX)
        for tilt_deg in TILTS_DEG:
            matrix = cv2.getRotationMatrix2D((x, y), tilt_deg, 1) + np.array([[0, 0, half - x], [0, 0, half - y]])
            level, seen = (cv2.warpAffine(each, matrix, (2 * half, 2 * half)) for each in (grey, inside))
            if _is_enclosed(level, seen > 0):
                return True
        return False

    def moved_since(self, earlier: "Surroundings") -> bool:
        """Whether the background beside the head has moved, which at a fixed camera it does not."""
        size = self._grey.shape[::-1]
        matrix = (self._from_frame @ np.linalg.inv(earlier._from_frame))[:2]
        before = cv2.warpAffine(earlier._grey, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        centres = transform_points(self._from_frame[:2], np.array([self._face.centre, earlier._face.centre]))
        face_px = FACE_PX * max(1, earlier._face.size / self._face.size)
        (left, top), (right, _) = centres.min(axis=0), centres.max(axis=0)
        y, x = np.mgrid[: size[1], : size[0]]
        band = (y > top - ABOVE_FACES * face_px) & (y < top + BELOW_FACES * face_px)
        sides = [
            _has_moved(self._grey, before, band & (beyond > BESIDE_FACES[0]) & (beyond < BESIDE_FACES[1]))
            for beyond in ((left - x) / face_px, (x - right) / face_px)
        ]
        return True in sides and False not in sides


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


def _has_moved(now: Image, before: Image, where: Image) -> bool | None:
    """None if there is too little texture to tell."""
    points = cv2.goodFeaturesToTrack(now, 20, 0.05, 3, mask=where.astype(np.uint8))
    if points is None:
        return None
    there = cv2.calcOpticalFlowPyrLK(now, before, points, points.copy(), winSize=(9, 9), maxLevel=2)[0]
    back = cv2.calcOpticalFlowPyrLK(before, now, there, there.copy(), winSize=(9, 9), maxLevel=2)[0]
    moves = (there - points)[np.linalg.norm(back - points, axis=-1) < MAX_RETURN_ERROR_PX]
    if len(moves) < MIN_POINTS:
        return None
    # Leaves and noise move every which way, and a picture as one.
    usual = np.median(moves, axis=0)
    length = float(np.linalg.norm(usual))
    agreeing = (np.linalg.norm(moves - usual, axis=1) < length / 2).mean()
    return bool(length >= MIN_MOVE_PX and agreeing >= MIN_MOVING_SHARE)
