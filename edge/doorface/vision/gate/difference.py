"""Where a frame differs from an earlier one by more than noise. It sees far smaller changes than the frame skip."""

import cv2
import numpy as np

from doorface.vision.model.arrays import Image
from doorface.vision.model.frame import THUMBNAIL_SIZE, Frame

# Differences are averaged over about this many of the frame's pixels a side, which is half of the smallest face.
CELL_PX = 12
# In grey levels. The threshold grows with the median difference, which is noise, up to a level that a face exceeds.
MIN_THRESHOLD, MAX_THRESHOLD = 4, 12
THRESHOLD_PER_NOISE = 4
MIN_NEIGHBOURS = 2


def differing_pixels(frame: Frame, reference: Image) -> Image:
    """A mask of 0 and 1 over the thumbnail, without lone pixels. `reference` is a thumbnail too."""
    cell = [max(1, round(CELL_PX * small / full)) for small, full in zip(THUMBNAIL_SIZE, frame.size, strict=True)]
    difference = np.abs(cv2.blur(cv2.subtract(frame.thumbnail, reference, dtype=cv2.CV_32F), cell))
    noise = float(np.median(difference[::4, ::4]))
    mask = (difference >= min(MAX_THRESHOLD, MIN_THRESHOLD + THRESHOLD_PER_NOISE * noise)).view(np.uint8)
    neighbours = cv2.boxFilter(mask, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(mask & (neighbours >= MIN_NEIGHBOURS))
