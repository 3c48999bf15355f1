"""Keeps checking a name after it was given, since someone else can take over a track."""

from collections import deque
from statistics import fmean

import numpy as np

from doorface.vision.decide.match import Match
from doorface.vision.model.arrays import Floats
from doorface.vision.model.thresholds import Thresholds

LAPSE_AFTER_S = 3.0
CONTRADICTING_VIEWS = 3
# A view that is merely a poor match counts for less: residents frown, blink and rub their eyes.
POOR_MATCH_WEIGHT = 0.375
# Turned, small or blurred views show someone else only by their mean. Each row is the time without a confirmation,
# and the share of `other_person_likeness` that the mean must then be under.
POOR_VIEW_LIMITS = ((2.0, 2 / 3), (6.0, 1.0))
MIN_POOR_VIEWS, MAX_POOR_VIEWS = 4, 12


class Name:
    """The resident whom a track is named after, and how well that still holds."""

    def __init__(self, resident: int, thresholds: Thresholds, time_s: float) -> None:
        self.resident = resident
        self._thresholds = thresholds
        self._scores_since: deque[float] = deque(maxlen=MAX_POOR_VIEWS)
        self._contradictions = 0.0
        self.restore(time_s)

    def restore(self, time_s: float) -> None:
        """Takes the name as proven at this time."""
        self.has_lapsed = self.is_contradicted = False
        self._confirm(time_s)

    @property
    def is_doubted(self) -> bool:
        """Whether a clear view has spoken against the name since it was last confirmed."""
        return self._contradictions > 0

    def is_overdue(self, time_s: float) -> bool:
        return time_s - self._confirmed_s > LAPSE_AFTER_S

    def check(self, match: Match, support: Floats, time_s: float) -> None:
        """Takes a view of any quality, with what it says of each resident."""
        if support[self.resident] > 0:
            self._confirm(time_s)
            return
        self.is_confirmed = False
        self._scores_since.append(float(match.scores[self.resident]))
        if match.flaw is None:
            doubt = self._doubt(match, support)
            self._contradictions = self._contradictions + doubt if doubt else 0
        self.is_contradicted |= self._contradictions >= CONTRADICTING_VIEWS or self._has_stayed_far(time_s)

    def _confirm(self, time_s: float) -> None:
        self.is_confirmed = True
        """Whether the latest view spoke for the name."""
        self._confirmed_s = time_s
        self._contradictions = 0.0
        self._scores_since.clear()

    def _doubt(self, match: Match, support: Floats) -> float:
        """How strongly a clear view says that the track has passed to someone else, from 0 to 1."""
        score = match.scores[self.resident]
        fits_another = match.stranger_score > score or np.any(support > 0)
        if fits_another or score < self._thresholds.other_person_likeness:
            return 1
        return POOR_MATCH_WEIGHT if score < self._thresholds.stranger_score else 0

    def _has_stayed_far(self, time_s: float) -> bool:
        return len(self._scores_since) >= MIN_POOR_VIEWS and any(
            time_s - self._confirmed_s >= after_s
            and fmean(self._scores_since) < share * self._thresholds.other_person_likeness
            for after_s, share in POOR_VIEW_LIMITS
        )
