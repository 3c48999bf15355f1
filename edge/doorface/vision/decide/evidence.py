"""Weighs a track's views for and against each name."""

import math

import numpy as np

from doorface.vision.model.arrays import Floats
from doorface.vision.model.thresholds import Thresholds

# Old views fade, so a stranger who lingers cannot add near misses up to a name.
KEPT_PER_VIEW = 0.8
# In decisive views. Two in a row give 1.8; an endless run of views a third as good gives 1.67.
NEEDED = 1.7
# Nor by waiting for a lucky moment: past this many near misses, the bar rises with each doubling.
FREE_NEAR_MISSES = 20
MAX_DOUBLINGS = 5


class NameEvidence:
    def __init__(self, min_scores: Floats, thresholds: Thresholds) -> None:
        self._min_scores, self._thresholds = min_scores, thresholds
        self._totals = np.zeros(len(min_scores))
        self._near_misses = 0
        self.favours_someone = False

    def add(self, scores: Floats, stranger_score: float = -math.inf) -> None:
        doublings = min(MAX_DOUBLINGS, math.log2(max(1, self._near_misses / FREE_NEAR_MISSES)))
        self._totals = KEPT_PER_VIEW * self._totals + support(
            scores, self._thresholds.raised(doublings), stranger_score, self._min_scores
        )
        self._near_misses += bool(scores.max(initial=-1) >= self._thresholds.reject_score)
        self.favours_someone = bool((self._totals > 0).any())

    @property
    def proven(self) -> int | None:
        """The index of the resident who has been shown to be there."""
        return int(self._totals.argmax()) if (self._totals >= NEEDED).any() else None


def support(
    scores: Floats, thresholds: Thresholds, stranger_score: float = -math.inf, min_scores: Floats | float = -math.inf
) -> Floats:
    """What one view says of each resident, from -1 (decisively not) to 1."""
    runner_up, best = sorted([-math.inf, stranger_score, *scores.tolist()])[-2:]
    rivals = np.where(scores == best, runner_up, best)
    bar = np.maximum(np.maximum(thresholds.match_score, min_scores), rivals + thresholds.rival_margin)
    return np.asarray(np.clip((scores - bar) / thresholds.decisive_lead, -1, 1))
