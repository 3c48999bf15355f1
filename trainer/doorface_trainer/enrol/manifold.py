"""Fits an appearance manifold (Gupta 4.1): k-means poses, a PCA subspace for each, and a transition matrix."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from doorface.vision.classic.aam.mahalanobis import AppearanceClass
from doorface.vision.model.arrays import Floats
from doorface.vision.model.events import Person
from doorface.vision.model.manifold import TRANSITION_STEP_S, Manifold, Subspaces, likeness, unit
from doorface.vision.model.resident import Resident
from doorface_trainer.enrol.extraction import Appearance, Sample

MAX_POSES = 5
MIN_VIEWS_PER_POSE = 6
COMPONENTS = 3
REACH_SIGMAS = 2.0
# Added to every count, so that no change of pose is impossible, and photos alone give uniform rows.
TRANSITION_SMOOTHING = 0.5
CALIBRATION_PROBES = 2000


def fit_resident(person: Person, appearances: Sequence[Appearance]) -> Resident:
    samples = [sample for each in appearances for sample in each.samples]
    extras = {}
    if samples[0].crop is not None:
        extras["crops"] = vars(fit_manifold(appearances, lambda sample: sample.crop))
    if samples[0].parameters is not None:
        parameters = np.array([sample.parameters for sample in samples])
        centroid, covariance = parameters.mean(axis=0), np.cov(parameters.T, bias=True)
        extras["appearance"] = vars(AppearanceClass(centroid.astype(np.float32), covariance.astype(np.float32)))
    return Resident(person, fit_manifold(appearances), extras=extras)


def fit_manifold(
    appearances: Sequence[Appearance], vector: Callable[[Sample], Floats | None] = lambda sample: sample.features
) -> Manifold:
    features = np.array([vector(sample) for each in appearances for sample in each.samples], np.float64)
    poses = min(MAX_POSES, max(1, len(np.unique(features, axis=0)) // MIN_VIEWS_PER_POSE))
    # Threads would change the order of sums, and with it the bytes of the result.
    with threadpool_limits(1):
        labels = KMeans(poses, n_init=4, random_state=0).fit_predict(features)
        subspaces = [_subspace(features[labels == pose]) for pose in range(poses)]
    means, bases, reaches = (np.array(part, np.float32) for part in zip(*subspaces, strict=True))
    transitions = _transitions(appearances, labels, poses).astype(np.float32)
    return Manifold(means, bases, reaches, transitions, _chance_likeness(means, bases, reaches))


def _subspace(views: Floats) -> tuple[Floats, Floats, Floats]:
    mean = views.mean(axis=0)
    _, strengths, directions = np.linalg.svd(views - mean, full_matrices=False)
    kept = min(COMPONENTS, len(views) - 1)
    basis, reach = np.zeros((COMPONENTS, len(mean))), np.zeros(COMPONENTS)
    basis[:kept], reach[:kept] = directions[:kept], REACH_SIGMAS * strengths[:kept] / np.sqrt(len(views))
    return mean, basis, reach


def _transitions(appearances: Sequence[Appearance], labels: Floats, poses: int) -> Floats:
    counts = np.full((poses, poses), TRANSITION_SMOOTHING)
    remaining = iter(labels)
    for appearance in appearances:
        visited = [(sample.time_s, next(remaining)) for sample in appearance.samples]
        for (earlier_s, before), (later_s, after) in itertools.pairwise(visited):
            # A gap of several steps counts as staying put and then moving, so that the frame rate does not matter.
            counts[before, before] += max(0.0, (later_s - earlier_s) / TRANSITION_STEP_S - 1)
            counts[before, after] += 1
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


def _chance_likeness(means: Floats, bases: Floats, reaches: Floats) -> Floats:
    """Random directions stand in for strangers, so that a person's file depends on nobody else's face."""
    probes = unit(np.random.default_rng(0).standard_normal((CALIBRATION_PROBES, means.shape[1]), np.float32))
    # Opposite pairs cancel the sampling error.
    nearest = Subspaces(means, bases, reaches).distances(np.concatenate([probes, -probes])).min(axis=1)
    return np.array(likeness(nearest).mean(), np.float32)
