"""Frame skip by mutual information (Kumar 5.1).

Departures: frames are compared tile by tile, since a distant face barely moves a whole frame's figure, and with
the last tile that counted as changed, so that someone who creeps in adds up to a change.
"""

import numpy as np

from doorface.vision.gate import tiles
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.geometry import grey_of

BINS = 8
MIN_SHARED_INFORMATION = 0.6
# In grey levels. Sensor noise alone has entropy but shares none of it, so a flat tile is judged by difference.
NOISE_LEVEL = 2.5
FLAT_TILE_STEP = 10


class FrameSkip:
    def __init__(self) -> None:
        self._reference: Floats | None = None

    def changed_tiles(self, thumbnail: Image) -> Image:
        """A (rows, columns) mask. The frame can be skipped if it is empty."""
        current = tiles.split(grey_of(thumbnail)).astype(np.float32)
        if self._reference is None:
            self._reference = current
            return tiles.everywhere()
        difference = current - self._reference
        changed: Image = np.abs(difference.mean(axis=-1)) > FLAT_TILE_STEP
        beyond_noise = difference.std(axis=-1) > NOISE_LEVEL
        if beyond_noise.any():
            shared = shared_information(current[beyond_noise], self._reference[beyond_noise])
            changed[beyond_noise] = shared < MIN_SHARED_INFORMATION
        self._reference[changed] = current[changed]
        return changed


def shared_information(first: Floats, second: Floats) -> Floats:
    """2·I / (H₁ + H₂) for each row of two (n, pixels) arrays: 1 if one tells all about the other, 0 if nothing."""
    count, pixels = first.shape
    cells = (np.arange(count)[:, np.newaxis] * BINS + _quantise(first)) * BINS + _quantise(second)
    joint = np.bincount(cells.ravel(), minlength=count * BINS**2).reshape(count, BINS, BINS) / pixels
    separate = _entropy(joint.sum(axis=1)) + _entropy(joint.sum(axis=2))
    return np.asarray(2 * (separate - _entropy(joint.reshape(count, -1))) / np.maximum(separate, 1e-9))


def _quantise(rows: Floats) -> Image:
    """Over each row's own range, so that a dim scene uses every bin."""
    lowest = rows.min(axis=1, keepdims=True)
    return np.asarray((rows - lowest) * BINS / (rows.max(axis=1, keepdims=True) - lowest + 1)).astype(np.intp)


def _entropy(probabilities: Floats) -> Floats:
    return np.asarray(-(probabilities * np.log(np.maximum(probabilities, 1e-12))).sum(axis=1))
