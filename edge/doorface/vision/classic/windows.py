"""The 20 x 20 windows of Kumar's detector (2.2): cut out, masked and normalised."""

import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.geometry import Face, upright_crop

WINDOW_PX = 20
# A window is tighter than a face's box, to leave out the background.
WINDOW_SHARE_OF_BOX = 0.85

_Y, _X = np.mgrid[:WINDOW_PX, :WINDOW_PX] / (WINDOW_PX - 1) * 2 - 1
MASK = (np.abs(_X) ** 3 + np.abs(_Y) ** 3 <= 1.2).ravel()
_SLOPES = np.stack([axis.ravel()[MASK] / np.linalg.norm(axis.ravel()[MASK]) for axis in (_X, _Y)]).astype(np.float32)


def window_of(image: Image, face: Face) -> Image:
    """(400,)"""
    return upright_crop(image, face, WINDOW_PX, WINDOW_PX / WINDOW_SHARE_OF_BOX).ravel()


def standardise(windows: Image) -> Floats:
    """(n, 400) to zero mean and unit variance, which is all that the cheap stages can afford."""
    centred = windows.astype(np.float32)
    centred -= centred.mean(axis=1, keepdims=True)
    centred /= np.sqrt(np.einsum("np,np->n", centred, centred) / windows.shape[1])[:, np.newaxis] + 1
    return centred


def equalise(windows: Image) -> Floats:
    """(n, 400) to the masked pixels, histogram-equalised from -1 to 1, once any slope of the light is removed."""
    pixels = windows[:, MASK].astype(np.float32)
    pixels -= pixels @ _SLOPES.T @ _SLOPES
    levels = (pixels - pixels.min(axis=1, keepdims=True)).clip(0, 255).astype(np.intp)
    levels += 256 * np.arange(len(levels))[:, np.newaxis]
    counts = np.bincount(levels.ravel(), minlength=256 * len(levels)).reshape(-1, 256)
    ranks = (counts.cumsum(axis=1) - counts / 2).ravel()[levels]
    return np.asarray(ranks * (2 / MASK.sum()) - 1, np.float32)
