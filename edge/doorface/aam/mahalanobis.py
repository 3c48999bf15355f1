"""Classification of AAM parameters by Mahalanobis distance (Kumar 3.5)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doorface.arrays import Floats
from doorface.recognize.manifold import unit
from doorface.recognize.view import View

# A household's few sittings show little of how a face varies, so C leans on the AAM's training people.
SHRINKAGE = 0.5


@dataclass(frozen=True, eq=False)
class AppearanceClass:
    """One resident's AAM parameters."""

    centroid: Floats
    covariance: Floats


@dataclass(frozen=True, eq=False)
class Population:
    """The covariances of the AAM's parameters over its training people."""

    within_person: Floats
    overall: Floats


class Mahalanobis:
    def __init__(self, classes: Sequence[AppearanceClass], population: Population) -> None:
        household = np.mean([each.covariance for each in classes], axis=0)
        self._inverse = np.linalg.inv((1 - SHRINKAGE) * household + SHRINKAGE * population.within_person)
        self._centroids = np.array([each.centroid for each in classes])
        self._stranger_distance = 2 * np.trace(self._inverse @ population.overall)

    def distances(self, parameters: Floats) -> Floats:
        """D of (17) for each resident."""
        offsets = parameters - self._centroids
        return np.asarray((offsets @ self._inverse * offsets).sum(axis=1))

    def scores(self, parameters: Floats) -> Floats:
        """1 at a resident's centroid, and 0 at the usual distance between two people."""
        return np.asarray(1 - self.distances(parameters) / self._stranger_distance)


class ParameterFeatures:
    """The AAM's parameters alone, whitened by C."""

    def __init__(self, population: Population) -> None:
        self._whitening = np.linalg.cholesky(np.linalg.inv(population.within_person))

    def extract(self, view: View) -> Floats:
        assert view.parameters is not None, "these features need the AAM aligner"
        return unit(view.parameters @ self._whitening)
