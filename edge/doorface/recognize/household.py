"""Scores a view against every resident: by manifold, and by Mahalanobis distance where the profile has an AAM."""

import math
from collections.abc import Sequence

import numpy as np

from doorface.aam.mahalanobis import Mahalanobis
from doorface.arrays import Floats
from doorface.profile import Profile
from doorface.recognize.gallery import Gallery
from doorface.recognize.view import View
from doorface.resident import Resident


class Household:
    def __init__(self, profile: Profile, residents: Sequence[Resident]) -> None:
        self.gallery = Gallery([resident.manifold for resident in residents]) if residents else None
        self.people = [resident.person for resident in residents]
        self.strangers = profile.strangers
        classes = [resident.appearance for resident in residents if resident.appearance]
        self.mahalanobis = Mahalanobis(classes, profile.population) if profile.population and classes else None
        self.mahalanobis_share = profile.thresholds.mahalanobis_share

    def stranger_score(self, features: Floats) -> float:
        """The likeness to the nearest face that was marked as nobody's."""
        return -math.inf if self.strangers is None else float((self.strangers @ features).max(initial=-math.inf))


class Recogniser:
    """Follows one track's pose from view to view."""

    def __init__(self, household: Household) -> None:
        self._household = household
        self._posterior = household.gallery.prior if household.gallery else np.empty(0)
        self._time_s = 0.0

    def scores(self, view: View, features: Floats, time_s: float) -> Floats:
        household = self._household
        if not household.gallery:
            return np.empty(0)
        scores, self._posterior = household.gallery.score(features, self._posterior, time_s - self._time_s)
        self._time_s = time_s
        if household.mahalanobis and view.parameters is not None:
            scores = scores + household.mahalanobis_share * (household.mahalanobis.scores(view.parameters) - scores)
        return scores
