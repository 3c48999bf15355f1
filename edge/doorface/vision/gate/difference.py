"""Which pixels of two thumbnails differ by more than noise. It sees far smaller changes than the frame skip does."""

import cv2
import numpy as np

from doorface.vision.model.arrays import Image

# In grey levels. The threshold grows with the typical difference, which is noise, up to a level that a face exceeds.
THRESHOLD_STEP = 4
MAX_THRESHOLD = 12
# The smallest face that is searched for covers about five pixels of a 1080p frame's thumbnail.
MIN_NEIGHBOURS = 2


def differing_pixels(thumbnail: Image, reference: Image) -> Image:
    """A mask of 0 and 1, without lone pixels."""
    difference = cv2.absdiff(thumbnail, reference)
    noise = int(np.median(difference[::4, ::4]))
    mask = (difference >= min(MAX_THRESHOLD, THRESHOLD_STEP * (1 + noise))).view(np.uint8)
    neighbours = cv2.boxFilter(mask, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(mask & (neighbours >= MIN_NEIGHBOURS))
