"""Compares groups of views with each other, at levels that follow from the profile's thresholds."""

import math
from collections.abc import Iterable

import numpy as np

from doorface.vision.model.arrays import Floats
from doorface.vision.model.manifold import unit
from doorface.vision.model.thresholds import Thresholds
from doorface_trainer.enrol.extraction import Appearance

# Above this, two appearances are one picture, perhaps saved again.
COPY_LIKENESS = 0.95


def fair_likeness(thresholds: Thresholds) -> float:
    """Short of a match, but enough to doubt that the face is in the right folder."""
    return max(thresholds.same_person_likeness, thresholds.match_score - 2 * thresholds.rival_margin)


def photo_likeness(thresholds: Thresholds) -> float:
    """What one photo needs with the rest of its folder. It binds where weak features make the usual bar a low one."""
    return min(2 * thresholds.same_person_likeness, thresholds.match_score - 2 * thresholds.rival_margin)


def strong_likeness(thresholds: Thresholds) -> float:
    """What the door takes as decisive. An identical twin can reach it."""
    return thresholds.match_score + thresholds.decisive_lead


def sure_likeness(thresholds: Thresholds) -> float:
    """Beyond what the twins of MUCT reach with the learned features."""
    return 1 - 0.4 * (1 - thresholds.match_score)


def weight(appearance: Appearance) -> float:
    """A video's views say more than one photo, but are far from independent."""
    return math.sqrt(len(appearance.samples))


def centre(appearances: Iterable[Appearance]) -> Floats:
    return unit(np.sum([weight(each) * each.features for each in appearances], axis=0))


class Crowd:
    """One person's appearances."""

    def __init__(self, appearances: list[Appearance]) -> None:
        self.centre = centre(appearances)
        self._features = np.array([each.features for each in appearances])
        self._weights = np.array([weight(each) for each in appearances])
        self._files = np.array([str(each.file) for each in appearances])

    def likeness(self, appearance: Appearance) -> float:
        """Leaving out the appearance's own file and copies of it, which prove nothing, unless there is no other."""
        others = (self._files != str(appearance.file)) & (self._features @ appearance.features < COPY_LIKENESS)
        middle = unit(self._weights[others] @ self._features[others]) if others.any() else self.centre
        return float(middle @ appearance.features)
