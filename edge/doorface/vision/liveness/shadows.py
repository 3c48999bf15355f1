"""Whether a head stands before the scene under the shadows of leaves, which cover a blank wall with new edges.

A shadow only scales the brightness, and its edges are soft and curved. What a screen shows has other colours and
levels, sharp detail or no dapple at all, and the screen has straight edges.
"""

import math

import cv2
import numpy as np

from doorface.vision.liveness.rules import Margins, Rule, margins_of
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import resize
from doorface.vision.scene.background import Background

# Changes are natural logarithms of ratios. Shade is bluer than sunlight, but hardly greener.
MAX_SHADE, MAX_BLUE_SHIFT, MAX_GREEN_SHIFT = 0.85, 0.15, 0.04
# What an edge may lose to a slight blur. A sharp step of about a quarter loses this much.
MAX_SHARPNESS = 0.045
MIN_EDGE_STEP = 0.06
# In face sizes from the face's centre: a ring round the head, and the top and the half width of the body.
RING, BODY = (0.95, 1.5), (0.5, 1.7)


def check_shadows(background: Background, frame: Frame, face: Box, scale: float) -> Margins:
    """The frame is compared at that scale, but for the sharpness of its edges."""
    size, face_px = (max(1, round(frame.size[0] * scale)), max(1, round(frame.size[1] * scale))), face.size * scale
    right, below = (np.mgrid[: size[1], : size[0]][::-1] - scale * np.reshape(face.centre, (2, 1, 1))) / face_px
    reach = np.hypot(right, below)
    is_free = (reach > RING[0]) & ((below < BODY[0]) | (np.abs(right) > BODY[1]))
    ring = is_free & (reach < RING[1])

    then, now = _log(background.grey), _log(frame.picture.shrunk(*background.size))
    light = cv2.GaussianBlur(now - then, (0, 0), 0.8)
    is_sharp = np.abs(light - cv2.GaussianBlur(light, (0, 0), 1.4)) > MAX_SHARPNESS
    is_sharp, light = resize(is_sharp.astype(np.float32), *size) > 0.1, resize(light, *size)
    is_shade = ring & ~is_sharp & _keeps_colour(background, frame, size)
    if ring.any():
        darkest = np.quantile(light[ring], 0.1)
        is_shade &= (light < darkest + MAX_SHADE) & (np.abs(light - np.median(light)) < MAX_SHADE)

    across, down = _slopes(light)
    whole = [(1000 * slope / (2 * MIN_EDGE_STEP)).clip(-3e4, 3e4).astype(np.int16) for slope in (across, down)]
    is_edge = cv2.Canny(whole[0], whole[1], 1000, 1000, L2gradient=True) > 0
    # The ratio also has an edge where one of the scene's own is hidden or burnt out.
    is_edge &= np.hypot(*_slopes(resize(now, *size))) > 2 * np.hypot(*_slopes(resize(then, *size)))
    # A screen's own edges run round the head, so only those that run away from it count as dapple.
    is_radial = np.abs(across * below - down * right) > np.abs(across * right + down * below)
    area = max(ring.sum(), face_px**2)
    measured = {
        Rule.SHADE: is_shade.sum() / area,
        Rule.DAPPLE: face_px * (is_edge & is_radial & is_shade).sum() / area,
        Rule.STRAIGHT_EDGE: _longest_line(is_edge & is_sharp & is_free, across, down) / face_px,
    }
    return margins_of(measured)


def _keeps_colour(background: Background, frame: Frame, size: tuple[int, int]) -> Image:
    change = _log(resize(frame.image, *background.colours.shape[1::-1])) - _log(background.colours)
    blue, green, red = cv2.split(cv2.blur(resize(change, *size), (3, 3)))
    # The medians are the camera's own change of white balance.
    bluer, greener = (np.abs(each - np.median(each[::4, ::4])) for each in (blue - red, green - (blue + red) / 2))
    return np.asarray((bluer < MAX_BLUE_SHIFT) & (greener < MAX_GREEN_SHIFT))


def _longest_line(edges: Image, across: Floats, down: Floats) -> int:
    """The most edge pixels that lie on one line and run along it: a Hough transform that heeds their direction."""
    y, x = np.nonzero(edges)
    step, reach = math.radians(2), sum(edges.shape)
    angles = (np.round(np.arctan2(down[y, x], across[y, x]) / step).astype(int) + np.arange(-4, 5)[:, np.newaxis]) % 90
    offsets = np.round(x * np.cos(angles * step) + y * np.sin(angles * step)).astype(int) + reach
    votes = np.bincount((angles * 2 * reach + offsets).ravel(), minlength=2)
    return int((votes[1:] + votes[:-1]).max())


def _log(picture: Image) -> Floats:
    """The offset keeps the noise of dark parts small."""
    return np.asarray(np.log(picture + np.float32(16)))


def _slopes(picture: Floats) -> tuple[Floats, Floats]:
    return cv2.Sobel(picture, -1, 1, 0), cv2.Sobel(picture, -1, 0, 1)
