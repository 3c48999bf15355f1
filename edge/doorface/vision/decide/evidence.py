"""Weighs a track's views for and against each name."""

import math

import numpy as np

from doorface.vision.decide.match import Match
from doorface.vision.model.arrays import Floats
from doorface.vision.model.thresholds import Thresholds

# Old evidence decays, so that a lingering stranger's near misses never add up to a name.
KEPT_PER_VIEW = 0.8
# In decisive views. Two in a row give 1.8; an endless run of views a third as good gives 1.67.
NEEDED = 1.7
# Every near miss is another chance of a false match, so beyond this many the threshold rises with each doubling.
FREE_NEAR_MISSES = 20
MAX_DOUBLINGS = 5


class NameEvidence:
    def __init__(self, min_scores: Floats, thresholds: Thresholds) -> None:
        """`min_scores` holds each resident's own threshold."""
        self._min_scores, self._thresholds = min_scores, thresholds
        self._near_misses = 0
        self.forget()

    def forget(self) -> None:
        """Drops the evidence so far. The near misses still count."""
        self._totals = np.zeros(len(self._min_scores))
        self.favours_someone = False

    def add(self, match: Match) -> None:
        self._totals = KEPT_PER_VIEW * self._totals + self.support(match)
        self.favours_someone = bool((self._totals > 0).any())

    def count_near_miss(self) -> None:
        self._near_misses += 1

    @property
    def proven(self) -> int | None:
        """The index of the resident who has been shown to be there."""
        return int(self._totals.argmax()) if (self._totals >= NEEDED).any() else None

    def is_good_match(self, match: Match) -> bool:
        """Whether a view is decisively like some resident, and less like any marked stranger. Two may both fit."""
        needed = np.maximum(self._thresholds.match_score, self._min_scores) + self._thresholds.decisive_lead
        return bool(((match.scores >= needed) & (match.scores > match.stranger_score)).any())

    def support(self, match: Match) -> Floats:
        """What one view says of each resident, from -1 (decisively not) to 1."""
        doublings = min(MAX_DOUBLINGS, math.log2(max(1, self._near_misses / FREE_NEAR_MISSES)))
        thresholds, scores = self._thresholds.raised(doublings), match.scores
        runner_up, best = sorted([-math.inf, match.stranger_score, *scores.tolist()])[-2:]
        rivals = np.where(scores == best, runner_up, best)
        needed = np.maximum(np.maximum(thresholds.match_score, self._min_scores), rivals + thresholds.rival_margin)
        return np.asarray(np.clip((scores - needed) / thresholds.decisive_lead, -1, 1))
