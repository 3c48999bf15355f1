"""Classification of AAM parameters by Mahalanobis distance (Kumar 3.5)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doorface.vision.classic.aam.aligner import parameters_of
from doorface.vision.model.arrays import Floats, check_width
from doorface.vision.model.manifold import unit
from doorface.vision.model.profile import Matcher, Scorer
from doorface.vision.model.resident import Resident
from doorface.vision.model.view import View

# A household's few sittings show little of how a face varies, so C is shrunk towards that of the AAM's people.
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


class MahalanobisMatcher:
    """Blends another matcher's scores with those of the AAM's parameters, which get `share` of the weight."""

    def __init__(self, residents: Sequence[Resident], other: Matcher, population: Population, share: float) -> None:
        if lacking := [resident.person.name for resident in residents if "appearance" not in resident.extras]:
            raise ValueError(f"{lacking[0]} has no AAM parameters")
        classes = [AppearanceClass(**resident.extras["appearance"]) for resident in residents]
        for resident, each in zip(residents, classes, strict=True):
            check_width(f"{resident.person.name}'s AAM parameters", each.covariance, population.overall[0])
        self._mahalanobis = Mahalanobis(classes, population) if classes else None
        self._other, self._share = other, share

    def scorer(self) -> Scorer:
        other = self._other.scorer()
        return _BlendedScorer(other, self._mahalanobis, self._share) if self._mahalanobis else other

    def stranger_score(self, features: Floats) -> float:
        return self._other.stranger_score(features)

    def check(self, view: View, features: Floats) -> None:
        self._other.check(view, features)


@dataclass(frozen=True)
class _BlendedScorer:
    other: Scorer
    mahalanobis: Mahalanobis
    share: float

    def scores(self, view: View, features: Floats, time_s: float) -> Floats:
        scores = self.other.scores(view, features, time_s)
        return np.asarray(scores + self.share * (self.mahalanobis.scores(parameters_of(view)) - scores))


class ParameterFeatures:
    """The AAM's parameters alone, whitened by C."""

    def __init__(self, population: Population) -> None:
        self._whitening = np.linalg.cholesky(np.linalg.inv(population.within_person))

    def extract(self, view: View) -> Floats:
        return unit(parameters_of(view) @ self._whitening)
