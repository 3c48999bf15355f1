"""Weighs a track's views for and against each name."""

import math

import numpy as np

from doorface.arrays import Floats
from doorface.profile import Thresholds

# Old views fade, so a stranger who lingers cannot add near misses up to a name.
KEPT_PER_VIEW = 0.8
# In decisive views. Two in a row give 1.8; an endless run of views a third as good gives 1.67.
NEEDED = 1.7


class NameEvidence:
    def __init__(self, residents: int, thresholds: Thresholds) -> None:
        self._thresholds = thresholds
        self._totals = np.zeros(residents)

    def add(self, scores: Floats, stranger_score: float = -math.inf) -> None:
        self._totals = KEPT_PER_VIEW * self._totals + support(scores, self._thresholds, stranger_score)

    @property
    def proven(self) -> int | None:
        """The index of the resident who has been shown to be there."""
        return int(self._totals.argmax()) if (self._totals >= NEEDED).any() else None

    @property
    def favours_someone(self) -> bool:
        return bool((self._totals > 0).any())


def support(scores: Floats, thresholds: Thresholds, stranger_score: float = -math.inf) -> Floats:
    """What one view says of each resident, from -1 (decisively not) to 1."""
    runner_up, best = sorted([-math.inf, stranger_score, *scores.tolist()])[-2:]
    rivals = np.where(scores == best, runner_up, best)
    bar = np.maximum(thresholds.match_score, rivals + thresholds.rival_margin)
    return np.asarray(np.clip((scores - bar) / thresholds.decisive_lead, -1, 1))
