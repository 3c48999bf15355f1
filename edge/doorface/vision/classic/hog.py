"""Histograms of oriented gradients (Dalal and Triggs)."""

from functools import cache

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image


def hog(grey: Image, cell_px: int, signed: bool = False) -> Floats:
    """Of a whole picture, in overlapping blocks of 2 x 2 cells."""
    return np.asarray(_descriptor(grey.shape[1], grey.shape[0], cell_px, signed).compute(grey)).ravel()


@cache
def _descriptor(width: int, height: int, cell_px: int, signed: bool) -> cv2.HOGDescriptor:
    cell, block = (cell_px, cell_px), (2 * cell_px, 2 * cell_px)
    bins = 12 if signed else 9
    return cv2.HOGDescriptor(
        (width, height), block, cell, cell, bins, 1, -1, cv2.HOGDescriptor_L2Hys, 0.2, True, 64, signed
    )
