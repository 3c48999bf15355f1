"""Whether a head stands before the scene under the shadows of leaves, which cover a blank wall with new edges.

A shadow only scales the brightness, and its edges are soft. What a screen shows has other colours, sharp detail,
or no dapple at all.
"""

import cv2
import numpy as np

from doorface.vision.liveness.rules import Margins, Rule, margins_of
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import resize
from doorface.vision.scene.background import Background

# Changes are natural logarithms of ratios. Shade is bluer than sunlight, but hardly greener.
MAX_SHADE, MAX_BLUE_SHIFT, MAX_GREEN_SHIFT = 1.0, 0.15, 0.04
# What an edge may lose to a slight blur. A sharp step of about a quarter loses this much.
MAX_SHARPNESS = 0.045
MIN_EDGE_STEP = 0.06
# In face sizes from the face's centre.
RING, SHOULDERS = (0.95, 1.5), 0.5


def check_shadows(background: Background, frame: Frame, face: Box, scale: float) -> Margins:
    """The frame is compared at that scale, but for the sharpness of its edges."""
    size = max(1, round(frame.size[0] * scale)), max(1, round(frame.size[1] * scale))
    then, now = _log(background.grey), _log(frame.picture.shrunk(*background.size))
    light = cv2.GaussianBlur(now - then, (0, 0), 0.8)
    is_sharp = np.abs(light - cv2.GaussianBlur(light, (0, 0), 1.4)) > MAX_SHARPNESS
    is_shade, light = resize(is_sharp.astype(np.float32), *size) < 0.1, resize(light, *size)
    colours = _log(resize(frame.image, *background.colours.shape[1::-1])) - _log(background.colours)
    blue, green, red = cv2.split(cv2.blur(resize(colours, *size), (3, 3)))
    for change, most in ((light, MAX_SHADE), (blue - red, MAX_BLUE_SHIFT), (green - (blue + red) / 2, MAX_GREEN_SHIFT)):
        # The median is the camera's own change of exposure or white balance.
        is_shade &= np.abs(change - np.median(change[::4, ::4])) < most

    across, down = _slopes(light)
    least = 2000 * MIN_EDGE_STEP
    is_edge = (
        cv2.Canny((1000 * across).astype(np.int16), (1000 * down).astype(np.int16), least, least, L2gradient=True) > 0
    )
    # The ratio also has an edge where one of the scene's own is hidden.
    is_edge &= np.hypot(*_slopes(resize(now, *size))) > np.hypot(*_slopes(resize(then, *size)))
    face_px = face.size * scale
    right, below = (np.mgrid[: size[1], : size[0]][::-1] - scale * np.reshape(face.centre, (2, 1, 1))) / face_px
    # A screen's own edges run round the head, so only those that run away from it count.
    is_edge &= np.abs(across * below - down * right) > np.abs(across * right + down * below)
    reach = np.hypot(right, below)
    ring = (reach > RING[0]) & (reach < RING[1]) & (below < SHOULDERS)
    area = max(ring.sum(), face_px**2)
    shade, dapple = (is_shade & ring).sum() / area, face_px * (is_edge & is_shade & ring).sum() / area
    return margins_of({Rule.SHADE: shade, Rule.DAPPLE: dapple})


def _log(picture: Image) -> Floats:
    """The offset keeps the noise of dark parts small."""
    return np.asarray(np.log(picture + np.float32(16)))


def _slopes(picture: Floats) -> tuple[Floats, Floats]:
    return cv2.Sobel(picture, -1, 1, 0), cv2.Sobel(picture, -1, 0, 1)
