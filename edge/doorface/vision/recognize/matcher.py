"""Scores a view against every resident's manifold."""

import math
from collections.abc import Sequence

import numpy as np

from doorface.vision.model.arrays import Floats, check_width
from doorface.vision.model.resident import Resident
from doorface.vision.model.view import View
from doorface.vision.recognize.gallery import Gallery


class ManifoldMatcher:
    def __init__(self, residents: Sequence[Resident], strangers: Floats | None = None) -> None:
        """`strangers` is (n, features): faces that the household has marked as nobody's."""
        self._residents, self._strangers = residents, strangers
        self._gallery = Gallery([resident.manifold for resident in residents]) if residents else None

    def scorer(self) -> "PoseScorer":
        return PoseScorer(self._gallery)

    def stranger_score(self, features: Floats) -> float:
        return -math.inf if self._strangers is None else float((self._strangers @ features).max(initial=-math.inf))

    def check(self, view: View, features: Floats) -> None:
        if self._strangers is not None:
            check_width("the strangers' features", self._strangers, features)
        for resident in self._residents:
            check_width(f"{resident.person.name}'s manifold", resident.manifold.means, features)


class PoseScorer:
    """Carries one track's pose posterior from view to view."""

    def __init__(self, gallery: Gallery | None) -> None:
        self._gallery = gallery
        self._posterior = gallery.prior if gallery else np.empty(0)
        self._time_s = 0.0

    def scores(self, view: View, features: Floats, time_s: float) -> Floats:
        if not self._gallery:
            return np.empty(0)
        scores, self._posterior = self._gallery.score(features, self._posterior, time_s - self._time_s)
        self._time_s = time_s
        return scores
