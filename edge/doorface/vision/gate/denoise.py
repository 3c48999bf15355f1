"""Smooths a noisy picture. Both networks take grain for detail, and do far better on a slightly blurred face."""

import cv2
import numpy as np

from doorface.vision.model.frame import Frame

STRIPS, STRIP_PX = 4, 8
# Noise as a share of the mean brightness. Above DIM_LEVEL it counts for less, since texture then passes for it.
DIM_LEVEL = 64
MIN_NOISE_SHARE = 0.03
BLUR_PX_PER_SHARE = 20
MAX_BLUR_PX = 0.9


def noise_share(frame: Frame) -> float:
    """From a few strips. The median passes over edges, which cover little of a picture."""
    stored = frame.picture.stored
    tops = np.linspace(0, max(0, len(stored) - STRIP_PX), STRIPS + 2, dtype=int)[1:-1]
    grey = frame.picture.to_grey(np.hstack([stored[top : top + STRIP_PX] for top in tops])).astype(np.float32)
    grain = np.abs(grey - cv2.blur(grey, (3, 3)))[::2, ::2].ravel()
    middle = len(grain) // 2
    level = float(grey.mean()) + 1
    return 1.5 * float(np.partition(grain, middle)[middle]) / level * min(1, DIM_LEVEL / level)


def denoised(frame: Frame, share: float) -> Frame:
    if share < MIN_NOISE_SHARE:
        return frame
    return frame.filtered(lambda image: cv2.GaussianBlur(image, (5, 5), min(MAX_BLUR_PX, BLUR_PX_PER_SHARE * share)))
