"""Where a frame differs from an earlier one by more than noise and exposure.

It sees far smaller changes than the frame skip does.
"""

import math

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.frame import THUMBNAIL_SIZE, Frame

# Differences are averaged over about this many of the frame's pixels a side, which is half of the smallest face.
CELL_PX = 12
# In grey levels. The threshold grows with the median difference, which is noise, up to a level that a face exceeds.
MIN_THRESHOLD, MAX_THRESHOLD = 4, 12
THRESHOLD_PER_NOISE = 4
MIN_NEIGHBOURS = 3
# A larger change of light is a change, such as a lamp that someone's coming has switched on.
MAX_EXPOSURE_SHIFT = 24
SHIFT_SLACK = 1.2
THRESHOLD_PER_SHIFT = 0.3
BAND_LEVELS = 16
# A hard edge rings under compression, and glows with the exposure, by this share of its height.
EDGE_SHARE, EDGE_SHARE_PER_SHIFT = 0.03, 0.008


def differing_pixels(frame: Frame, reference: Image) -> Image:
    """A mask of 0 and 1 over the thumbnail, without lone pixels. `reference` is a thumbnail too."""
    if cv2.norm(frame.thumbnail, reference, cv2.NORM_INF) < MIN_THRESHOLD:
        return np.zeros_like(reference)
    difference = cv2.subtract(frame.thumbnail, reference, dtype=cv2.CV_32F)
    shift = min(MAX_EXPOSURE_SHIFT, abs(_median(difference)))
    if shift:
        expected = SHIFT_SLACK * cv2.LUT(reference, _tone_shifts(difference, reference).clip(-2 * shift, 2 * shift))
        # Anything short of the expected shift is explained too: a burnt-out part, for one, does not follow it.
        difference -= difference.clip(np.minimum(expected, 0), np.maximum(expected, 0))
    cell = [math.ceil(CELL_PX * small / full) for small, full in zip(THUMBNAIL_SIZE, frame.size, strict=True)]
    residual = np.abs(cv2.blur(difference, cell))
    threshold = min(MAX_THRESHOLD, MIN_THRESHOLD + THRESHOLD_PER_NOISE * _median(residual))
    edges = cv2.morphologyEx(reference, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    leeway = edges * np.float32(EDGE_SHARE + EDGE_SHARE_PER_SHIFT * shift) + THRESHOLD_PER_SHIFT * shift
    mask = (residual >= threshold + leeway).view(np.uint8)
    neighbours = cv2.boxFilter(mask, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(mask & (neighbours >= MIN_NEIGHBOURS))


def _median(values: Floats) -> float:
    sample = values[::4, ::4].ravel()
    return float(np.partition(sample, len(sample) // 2)[len(sample) // 2])


def _tone_shifts(difference: Floats, reference: Image) -> Floats:
    """(256,): by how much each grey level has typically moved."""
    bands, moves = reference[::2, ::2].ravel() // BAND_LEVELS, difference[::2, ::2].ravel()
    in_order, counts = moves[np.lexsort((moves, bands))], np.bincount(bands)
    (used,) = counts.nonzero()
    medians = in_order[(counts.cumsum() - (counts + 1) // 2)[used]]
    # White follows its neighbour, since it may have been brighter than it could show.
    if len(used) > 1 and used[-1] == 255 // BAND_LEVELS:
        medians[-1] = min(medians[-2:])
    return np.asarray(np.interp(np.arange(256), (used + 0.5) * BAND_LEVELS, medians), np.float32)
