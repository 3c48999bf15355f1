"""Makes a score mean the same for every kind of face.

A network packs some faces, above all young children's, so close together that strangers among them score as high as
one adult does on two days. A face's *crowding* is its mean likeness to the nearest few of many centres of other
people's faces. A score loses a share of the crowding on both sides, as in cohort normalisation.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from doorface.files.npz import from_npz
from doorface.vision.model.arrays import Floats

NEAREST_CENTRES = 5
SHARE = 0.4
# The crowding at which a score stays as it is.
NEUTRAL_CROWDING = 0.32


def crowding(features: Floats, centres: Floats) -> Floats:
    """(...), for unit vectors of shape (..., features)."""
    likeness = features.astype(centres.dtype) @ centres.T
    return np.asarray(np.partition(likeness, -NEAREST_CENTRES)[..., -NEAREST_CENTRES:].mean(axis=-1))


@dataclass(frozen=True)
class Calibration:
    """The two offsets to take from a likeness. `file` is what `doorface-train fit calibration` writes."""

    file: Path

    @cached_property
    def centres(self) -> Floats:
        return from_npz(self.file.read_bytes())["centres"]

    def view_offset(self, features: Floats) -> Floats:
        """Below zero for a face that is like few others, as any face is in poor light."""
        return SHARE * (crowding(features, self.centres) - NEUTRAL_CROWDING)

    def enrolled_offset(self, features: Floats) -> Floats:
        """Never below zero: two faces of a kind that the centres lack would gain twice, and match too easily."""
        return np.maximum(0, self.view_offset(features))
