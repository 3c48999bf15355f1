"""Compares faces by likeness, the cosine between their features, at levels that follow from a profile's."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from doorface.vision.model.arrays import Floats
from doorface.vision.model.manifold import unit
from doorface.vision.model.thresholds import Thresholds
from doorface_trainer.enrol.findings import Appearance

# Above this, two appearances are one picture, perhaps saved again.
COPY_LIKENESS = 0.95


def least_score(thresholds: Thresholds) -> float:
    """The score that nine strangers in ten stay under, and that a resident still passes in sunglasses or a mask."""
    return 0.8 * thresholds.other_person_likeness


def hint_likeness(thresholds: Thresholds) -> float:
    """The likeness that strangers seldom reach by chance. It suggests one person, and proves nothing."""
    return max((thresholds.same_person_likeness + thresholds.other_person_likeness) / 2, photo_likeness(thresholds))


def fair_likeness(thresholds: Thresholds) -> float:
    """The likeness that is short of a match, but enough to doubt that a face is in the right folder."""
    return max(thresholds.same_person_likeness, match_likeness(thresholds) - 2 * thresholds.rival_margin)


def photo_likeness(thresholds: Thresholds) -> float:
    """The likeness that one photo needs with the rest of its folder. It matters for the classic profile's features."""
    return min(2 * thresholds.same_person_likeness, match_likeness(thresholds) - 2 * thresholds.rival_margin)


def match_likeness(thresholds: Thresholds) -> float:
    """The likeness at which the door begins to take two faces for one person."""
    return thresholds.match_score


def strong_likeness(thresholds: Thresholds) -> float:
    """The likeness that the door takes as decisive. An identical twin can reach it."""
    return match_likeness(thresholds) + thresholds.decisive_lead


def confirmed_likeness(thresholds: Thresholds) -> float:
    """The likeness that a confirmed face is given with its person: decisive, with room for the next visit to differ."""
    return strong_likeness(thresholds) + thresholds.rival_margin


def sure_likeness(thresholds: Thresholds) -> float:
    """A likeness beyond what the twins of MUCT reach with the learned features."""
    return 1 - 0.4 * (1 - match_likeness(thresholds))


def group_by_likeness(
    features: Sequence[Floats], min_likeness: float, max_groups: int | None = None
) -> list[list[int]]:
    """Clusters faces by average linkage, and gives each group's indices, the largest group first."""
    if len(features) < 2:
        return [[0]] if len(features) else []
    from scipy.cluster.hierarchy import fcluster, linkage

    tree = linkage(np.array(features), "average", "cosine").clip(min=0)
    labels = fcluster(tree, 1 - min_likeness, "distance")
    if max_groups and labels.max() > max_groups:
        labels = fcluster(tree, max_groups, "maxclust")
    groups = [np.flatnonzero(labels == label).tolist() for label in set(labels)]
    return sorted(groups, key=lambda each: (-len(each), each))


def weight(appearance: Appearance) -> float:
    """How much an appearance counts. A video's views say more than one photo, but are far from independent."""
    return math.sqrt(len(appearance.views))


def centre(appearances: Iterable[Appearance]) -> Floats:
    return unit(np.sum([weight(each) * each.features for each in appearances], axis=0))


class Reference:
    """One person's appearances, to compare a face with."""

    def __init__(self, appearances: list[Appearance]) -> None:
        self.centre = centre(appearances)
        self._features = np.array([each.features for each in appearances])
        self._weights = np.array([weight(each) for each in appearances])
        self._files = np.array([str(each.file) for each in appearances])

    def likeness(self, appearance: Appearance) -> float:
        """The cosine with their centre. Its own file and copies of it prove nothing, and count only if alone."""
        others = (self._files != str(appearance.file)) & (self._features @ appearance.features < COPY_LIKENESS)
        middle = unit(self._weights[others] @ self._features[others]) if others.any() else self.centre
        return float(middle @ appearance.features)
