"""Scores a view against every resident's manifold."""

import math
from collections.abc import Sequence

import numpy as np

from doorface.vision.model.arrays import Floats, check_width
from doorface.vision.model.calibration import Calibration
from doorface.vision.model.resident import Resident
from doorface.vision.model.view import View
from doorface.vision.recognize.gallery import Gallery


class ManifoldMatcher:
    def __init__(
        self, residents: Sequence[Resident], strangers: Floats | None = None, calibration: Calibration | None = None
    ) -> None:
        """`strangers` is (n, features): faces that the household has marked as strangers'."""
        self._residents, self._strangers, self._calibration = residents, strangers, calibration
        self._stranger_offsets = calibration.enrolled_offset(strangers) if calibration and strangers is not None else 0
        self._gallery = Gallery([resident.manifold for resident in residents], calibration) if residents else None

    def scorer(self) -> "PoseScorer":
        return PoseScorer(self._gallery)

    def stranger_score(self, features: Floats) -> float:
        if self._strangers is None:
            return -math.inf
        nearest = (self._strangers @ features - self._stranger_offsets).max(initial=-math.inf)
        return float(nearest - (self._calibration.view_offset(features) if self._calibration else 0))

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
