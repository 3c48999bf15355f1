"""Rejects most windows cheaply, so that only a few in a thousand reach the kernel SVM.

In a bundle, its arrays are the file `screen.npz`.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from doorface.vision.classic.windows import WINDOW_PX, standardise
from doorface.vision.model.arrays import Floats, Image

MIN_CONTRAST = 3.0
BATCH = 4096


@dataclass(frozen=True, eq=False)
class Prefilter:
    """Three stages: contrast, one linear filter over the whole picture, and a perceptron on what is left."""

    template: Floats
    """(400,), of zero mean."""
    template_threshold: Floats
    hidden_weights: Floats
    """(400, units)"""
    hidden_bias: Floats
    output_weights: Floats
    output_threshold: Floats

    def survivors(self, grey: Image, allowed: Image | None = None) -> tuple[Image, Image]:
        """The (n, 2) top-left corners and (n, 400) pixels of the windows that may hold a face."""
        corners = self.past_template(grey, allowed)
        kept_corners, kept = [corners[:0]], [np.empty((0, WINDOW_PX**2), np.uint8)]
        for start in range(0, len(corners), BATCH):
            windows = cut_windows(grey, corners[start : start + BATCH])
            passed = self.perceptron_scores(windows) >= self.output_threshold
            kept_corners.append(corners[start : start + BATCH][passed])
            kept.append(windows[passed])
        return np.concatenate(kept_corners), np.concatenate(kept)

    def past_template(self, grey: Image, allowed: Image | None = None) -> Image:
        pixels = grey.astype(np.float32)
        contrast = np.sqrt(np.maximum(window_means(pixels * pixels) - window_means(pixels) ** 2, 0))
        response = cv2.matchTemplate(pixels, self.template.reshape(WINDOW_PX, WINDOW_PX), cv2.TM_CCORR)
        passed = (contrast >= MIN_CONTRAST) & (response >= self.template_threshold * (contrast + 1))
        # The later stages tolerate a pixel's shift, so every other window is enough.
        passed[0::2, 1::2] = passed[1::2, 0::2] = False
        return np.argwhere(passed if allowed is None else passed & allowed)[:, ::-1]

    def perceptron_scores(self, windows: Image) -> Floats:
        return np.asarray(
            np.maximum(standardise(windows) @ self.hidden_weights + self.hidden_bias, 0) @ self.output_weights
        )


def window_means(pixels: Floats) -> Floats:
    """The mean of every window, by its top-left corner."""
    return cv2.blur(pixels, (WINDOW_PX, WINDOW_PX), anchor=(0, 0))[: 1 - WINDOW_PX, : 1 - WINDOW_PX]


def cut_windows(grey: Image, corners: Image) -> Image:
    return sliding_window_view(grey, (WINDOW_PX, WINDOW_PX))[corners[:, 1], corners[:, 0]].reshape(-1, WINDOW_PX**2)
