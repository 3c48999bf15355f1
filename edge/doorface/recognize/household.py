"""Scores a view against every resident: by manifold, and by Mahalanobis distance where the profile has an AAM."""

from collections.abc import Sequence

from doorface.aam.mahalanobis import Mahalanobis
from doorface.arrays import Floats
from doorface.profile import Profile
from doorface.recognize.gallery import Gallery
from doorface.recognize.view import View
from doorface.resident import Resident


class Household:
    def __init__(self, profile: Profile, residents: Sequence[Resident]) -> None:
        self.gallery = Gallery([resident.manifold for resident in residents])
        classes = [resident.appearance for resident in residents if resident.appearance]
        self.mahalanobis = Mahalanobis(classes, profile.population) if profile.population else None
        self.mahalanobis_share = profile.thresholds.mahalanobis_share


class Recogniser:
    """Follows one track's pose from view to view."""

    def __init__(self, household: Household) -> None:
        self._household = household
        self._posterior = household.gallery.prior
        self._time_s = 0.0

    def scores(self, view: View, features: Floats, time_s: float) -> Floats:
        household = self._household
        scores, self._posterior = household.gallery.score(features, self._posterior, time_s - self._time_s)
        self._time_s = time_s
        if household.mahalanobis and view.parameters is not None:
            scores = scores + household.mahalanobis_share * (household.mahalanobis.scores(view.parameters) - scores)
        return scores
