"""The classic features: Weber-face, HOG and Gabor magnitudes, under a metric learned from other people."""

from functools import cache

import cv2
import numpy as np

from doorface.files.npz import from_npz
from doorface.vision.classic.hog import hog
from doorface.vision.classic.weber import weber_face
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.geometry import grey_of
from doorface.vision.model.manifold import unit
from doorface.vision.model.view import View

_INNER_FACE = np.s_[16:112, 16:96]
GABOR_WIDTH, GABOR_HEIGHT = 60, 72
GABOR_WAVELENGTHS_PX = (4, 6, 9)
GABOR_ORIENTATIONS = 8
GABOR_CELL_PX = 6
# The Weber-face is the weakest of the three, and at equal weight it does harm.
WEBER_WEIGHT = 0.5


class TextureFeatures:
    def __init__(self, metric: bytes) -> None:
        arrays = from_npz(metric)
        self._mean, self._projection = arrays["mean"], arrays["projection"]

    def extract(self, view: View) -> Floats:
        return unit((describe(view.pixels) - self._mean) @ self._projection)


def describe(aligned: Image) -> Floats:
    """An aligned face as about 6,000 numbers."""
    grey = grey_of(aligned)
    inner = cv2.resize(grey[_INNER_FACE], (GABOR_WIDTH, GABOR_HEIGHT), interpolation=cv2.INTER_AREA)
    gradients = hog(cv2.resize(grey, (64, 64), interpolation=cv2.INTER_AREA), 8, signed=True)
    weber = weber_face(cv2.resize(inner, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)).ravel()
    return np.concatenate([unit(gradients), unit(_gabor(inner)), WEBER_WEIGHT * unit(weber)], dtype=np.float32)


def _gabor(grey: Image) -> Floats:
    detail = grey.astype(np.float32)
    detail -= cv2.GaussianBlur(detail, (0, 0), 5)
    detail /= np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 5)) + 2
    spectrum = cv2.dft(detail, flags=cv2.DFT_COMPLEX_OUTPUT)
    cells = (GABOR_WIDTH // GABOR_CELL_PX, GABOR_HEIGHT // GABOR_CELL_PX)
    pooled = []
    for band in _gabor_bands():
        response = cv2.idft(spectrum * band)
        magnitude = np.abs(response.view(np.complex64)[..., 0])
        pooled.append(cv2.resize(magnitude, cells, interpolation=cv2.INTER_AREA).ravel())
    return np.sqrt(unit(np.array(pooled))).ravel()


@cache
def _gabor_bands() -> Floats:
    """(filters, height, width, 2): a Gabor filter's spectrum is a Gaussian round its frequency."""
    frequencies = np.fft.fftfreq(GABOR_WIDTH) + 1j * np.fft.fftfreq(GABOR_HEIGHT)[:, np.newaxis]
    directions = np.exp(1j * np.pi * np.arange(GABOR_ORIENTATIONS) / GABOR_ORIENTATIONS)
    bands = [
        np.exp(-((np.pi * np.abs(frequencies * wavelength - direction)) ** 2) / 2)
        for wavelength in GABOR_WAVELENGTHS_PX
        for direction in directions
    ]
    return np.repeat(np.array(bands, np.float32)[..., np.newaxis], 2, axis=-1)
