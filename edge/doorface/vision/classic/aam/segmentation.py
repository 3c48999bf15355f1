"""A rough estimate of a face's place and size, by histogram segmentation and clustering (Kumar 3.6).

The paper gives no details. Here Otsu's threshold splits the histogram, and connected pixels form the clusters.
"""

import cv2
import numpy as np

from doorface.vision.model.arrays import Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import crop, grey_of, rescale

WORKING_SIDE_PX = 64
# The standard deviation of Cr below which a picture has no colour to segment by.
MIN_REDNESS_SPREAD = 1.0
# Where a face's box lies on the largest circle inside its cluster, in radii. Medians over the AAM's training people.
BOX_SIDE_RADII = 2.1
BOX_RISE_RADII = 0.2


def segment_face(image: Image, region: Box) -> Box | None:
    """The box of the thickest cluster of face-like pixels in the region, or None if the region is flat."""
    pixels, region = crop(image, region)
    if not pixels.size:
        return None
    pixels = rescale(pixels, WORKING_SIDE_PX / max(region.w, region.h))
    levels = cv2.GaussianBlur(_levels(pixels), (0, 0), 1)
    if levels.min() == levels.max():
        return None
    _, foreground = cv2.threshold(levels, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    # Only the outlines, so that the eyes and the mouth leave no holes.
    outlines, _ = cv2.findContours(foreground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    clusters = cv2.drawContours(np.zeros_like(foreground), outlines, -1, (1,), cv2.FILLED)
    # A neck or a hand would stretch a bounding box, but leaves the largest circle inside the cluster alone.
    depths = cv2.distanceTransform(np.pad(clusters, 1), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
    _, radius, _, (x, y) = cv2.minMaxLoc(depths)
    scale = region.w / pixels.shape[1]
    side = BOX_SIDE_RADII * radius * scale
    return Box.around(region.x + (x + 0.5) * scale, region.y + (y + 0.5 - BOX_RISE_RADII * radius) * scale, side, side)


def _levels(pixels: Image) -> Image:
    """Redness, in which skin of any tone stands out; or brightness, if there is no colour."""
    if pixels.ndim == 3:
        redness = cv2.cvtColor(pixels, cv2.COLOR_BGR2YCrCb)[..., 1]
        if redness.std() >= MIN_REDNESS_SPREAD:
            return redness
    return grey_of(pixels)
