"""Scores a face against every resident's manifold, with the recursive pose posterior (Gupta 4.6 to 4.8)."""

from collections.abc import Sequence

import numpy as np

from doorface.vision.model.arrays import Floats
from doorface.vision.model.calibration import Calibration
from doorface.vision.model.manifold import TRANSITION_STEP_S, Manifold, Subspaces, likeness, unit

POSE_SIGMA = 0.15
# After this many steps the last pose says nothing more about the next.
MAX_STEPS = 256


class Gallery:
    """All manifolds, padded to one shape so that a household is scored in a single pass."""

    def __init__(self, manifolds: Sequence[Manifold], calibration: Calibration | None = None) -> None:
        means = _stack([manifold.means for manifold in manifolds])
        self._calibration = calibration
        self._pose_offsets = calibration.enrolled_offset(unit(means)) if calibration else 0.0
        self._subspaces = Subspaces(
            means,
            _stack([manifold.bases for manifold in manifolds]),
            _stack([manifold.reaches for manifold in manifolds]),
        )
        self._transitions = _stack([manifold.transitions for manifold in manifolds]).astype(np.float64)
        self._chance = np.array([manifold.chance_likeness for manifold in manifolds])
        self.prior = _normalise(self._transitions.sum(axis=2))  # uniform over the poses that exist

    def score(self, features: Floats, posterior: Floats, elapsed_s: float) -> tuple[Floats, Floats]:
        """Gives each resident's score, and the (residents, poses) posterior to pass with the track's next view."""
        distances = self._subspaces.distances(features)
        steps = min(MAX_STEPS, max(1, round(elapsed_s / TRANSITION_STEP_S)))
        predicted = (posterior[:, np.newaxis] @ np.linalg.matrix_power(self._transitions, steps))[:, 0]
        posterior = _normalise(np.exp(-(distances**2) / (2 * POSE_SIGMA**2)) * predicted)  # (4.7), (4.8)
        expected = (posterior * distances).sum(axis=1)  # (4.6)
        scores = (likeness(expected) - self._chance) / (1 - self._chance)
        if self._calibration:
            offsets = self._calibration.view_offset(features) + (posterior * self._pose_offsets).sum(axis=1)
            scores = np.clip(scores - offsets, -1, 1)
        return scores, posterior


def _normalise(rows: Floats) -> Floats:
    return np.asarray(rows / rows.sum(axis=1, keepdims=True))


def _stack(arrays: list[Floats]) -> Floats:
    shape = np.max([array.shape for array in arrays], axis=0)
    stacked = np.zeros((len(arrays), *shape), np.result_type(*{array.dtype for array in arrays}))
    for padded, array in zip(stacked, arrays, strict=True):
        padded[tuple(map(slice, array.shape))] = array
    return stacked
