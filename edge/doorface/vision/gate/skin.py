"""Skin filter by hue (Kumar 2.3). It misses many real faces, so it only says where to look first."""

import cv2
import numpy as np

from doorface.vision.gate import tiles
from doorface.vision.model.arrays import Image

HUE_RANGE_DEG = (6, 36)
# In grey levels between the strongest and weakest channel. Below it, hue is noise.
MIN_CHROMA = 6
MIN_COLOURED_SHARE = 0.05
MIN_SKIN_SHARE = 0.02


def skin_mask(image: Image) -> Image:
    """The pixels of skin's hue; or all of them in a picture without colour, such as an infrared one."""
    hue, saturation, value = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2HSV))
    coloured = saturation.astype(np.uint16) * value >= MIN_CHROMA * 255
    if coloured.mean() < MIN_COLOURED_SHARE:
        return np.ones(hue.shape, bool)
    # OpenCV stores half-degrees.
    return np.asarray(coloured & (hue >= HUE_RANGE_DEG[0] // 2) & (hue <= HUE_RANGE_DEG[1] // 2))


def skin_tiles(thumbnail: Image) -> Image:
    return np.asarray(tiles.split(skin_mask(thumbnail)).mean(axis=-1) >= MIN_SKIN_SHARE)
