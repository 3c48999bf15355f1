"""Tone-maps a phone's HDR video. Decoded as it is, it is dark and flat, and matches a door's camera less well."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image

# ITU-T H.273's numbers for the two transfer functions of BT.2100.
PQ, HLG = 16, 18
WHITE_NITS = 203
GAMMA = 2.4
# Above this share of white, highlights are compressed and not clipped.
KNEE = 0.8
# BT.2087's matrix from BT.2020's primaries to BT.709's, in BGR order. It is applied after the curve, which is cheaper
# than on linear light and close for the pale colours of skin.
_TO_BT709 = np.array([[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]])


def tone_mapping(video: Path) -> Callable[[Image], Image] | None:
    """What turns this video's frames into standard ones. None if they are that already."""
    with suppress(av.FFmpegError, OSError, IndexError), video.open("rb") as file:
        # As in `VideoFile`: FFmpeg must follow no name or playlist.
        with av.open(file, "r", container_options={"protocol_whitelist": "none"}, metadata_errors="ignore") as opened:
            transfer = opened.streams.video[0].codec_context.color_trc
        if transfer in (PQ, HLG):
            signal = np.linspace(0, 1, 256)
            return partial(_mapped, _curve(_pq_nits(signal) if transfer == PQ else _hlg_nits(signal)))
    return None


def _mapped(curve: Image, image: Image) -> Image:
    return cv2.transform(cv2.LUT(image, curve), _TO_BT709)


def _curve(nits: Floats) -> Image:
    level = (nits / WHITE_NITS) ** (1 / GAMMA)
    level = np.where(level > KNEE, KNEE + (1 - KNEE) * np.tanh((level - KNEE) / (1 - KNEE)), level)
    return np.asarray((255 * level).round().astype(np.uint8))


def _hlg_nits(signal: Floats) -> Floats:
    """On a display of 1,000 cd/m², whose system gamma is 1.2."""
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return np.asarray(1000 * scene**1.2)


def _pq_nits(signal: Floats) -> Floats:
    root = signal ** (1 / 78.84375)
    return np.asarray(
        10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    )
