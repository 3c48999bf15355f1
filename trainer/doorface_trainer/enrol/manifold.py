"""Fits an appearance manifold (Gupta 4.1): k-means poses, a PCA subspace for each, and a transition matrix."""

import itertools
from collections.abc import Callable, Sequence
from functools import cache

import cv2
import numpy as np

from doorface.bundle import person_file
from doorface.vision.model.arrays import Floats
from doorface.vision.model.manifold import TRANSITION_STEP_S, Manifold, Subspaces, likeness, unit
from doorface_trainer.enrol.findings import Appearance, ExtractedView
from doorface_trainer.enrol.workers import one_thread

MAX_POSES = 5
MIN_VIEWS_PER_POSE = 6
COMPONENTS = 3
REACH_SIGMAS = 2.0
# Added to every count, so that no change of pose is impossible, and photos alone give uniform rows.
TRANSITION_SMOOTHING = 0.5
# No video shows a move between separately fitted poses, such as putting on sunglasses.
TRANSITION_BETWEEN_PARTS = 0.02
CALIBRATION_PROBES = 2000


def fit_manifold(
    appearances: Sequence[Appearance],
    vector: Callable[[ExtractedView], Floats] = lambda view: view.features,
    max_poses: int = MAX_POSES,
) -> Manifold:
    features = np.array([vector(view) for each in appearances for view in each.views], np.float64)
    poses = min(max_poses, max(1, len({row.tobytes() for row in features}) // MIN_VIEWS_PER_POSE))
    with one_thread():
        labels = _cluster(features, poses)
        subspaces = [_subspace(features[labels == pose]) for pose in range(poses)]
    means, bases, reaches = (np.array(part, np.float32) for part in zip(*subspaces, strict=True))
    transitions = _transitions(appearances, labels, poses).astype(np.float32)
    return Manifold(means, bases, reaches, transitions, _chance_likeness(means, bases, reaches))


def join_manifolds(manifolds: Sequence[Manifold]) -> Manifold:
    """One manifold with the poses of all. Beyond what a bundle allows, those most like another are dropped."""
    means, bases, reaches = (
        np.concatenate([getattr(each, part) for each in manifolds]) for part in ("means", "bases", "reaches")
    )
    transitions = np.full((len(means), len(means)), TRANSITION_BETWEEN_PARTS)
    start = 0
    for each in manifolds:
        part = slice(start, start := start + len(each.means))
        transitions[part, part] = each.transitions
    kept = np.arange(len(means))
    while len(kept) > person_file.MAX_POSES:
        kept = np.delete(kept, np.triu(unit(means[kept]) @ unit(means[kept]).T, 1).max(axis=1).argmax())
    means, bases, reaches, transitions = means[kept], bases[kept], reaches[kept], transitions[np.ix_(kept, kept)]
    transitions = (transitions / transitions.sum(axis=1, keepdims=True)).astype(np.float32)
    return Manifold(means, bases, reaches, transitions, _chance_likeness(means, bases, reaches))


def with_poses(manifold: Manifold, means: Sequence[Floats]) -> Manifold:
    """Adds a pose for each of these unit vectors: a single point, with no subspace around it."""
    flat = np.zeros_like(manifold.bases[:1]), np.zeros_like(manifold.reaches[:1])
    points = (Manifold(mean[np.newaxis].astype(np.float32), *flat, np.ones((1, 1)), np.zeros(())) for mean in means)
    return join_manifolds([manifold, *points])


def _cluster(features: Floats, poses: int) -> Floats:
    """Each view's pose, by k-means. OpenCV's serves, since scikit-learn takes longer to import than a rebuild."""
    if poses == 1:
        return np.zeros(len(features), int)
    cv2.setRNGSeed(1)
    until = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 100, 1e-6)
    _, labels, _ = cv2.kmeans(features.astype(np.float32), poses, np.empty(0), until, 4, cv2.KMEANS_PP_CENTERS)
    return np.asarray(labels).ravel()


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
        visited = [(view.time_s, next(remaining)) for view in appearance.views]
        for (earlier_s, before), (later_s, after) in itertools.pairwise(visited):
            # A gap of several steps counts as staying put and then moving, so that the frame rate does not matter.
            counts[before, before] += max(0.0, (later_s - earlier_s) / TRANSITION_STEP_S - 1)
            counts[before, after] += 1
    return np.asarray(counts / counts.sum(axis=1, keepdims=True))


def _chance_likeness(means: Floats, bases: Floats, reaches: Floats) -> Floats:
    """The mean likeness of random directions. They stand in for strangers, so that no other face is needed."""
    with one_thread():
        nearest = Subspaces(means, bases, reaches).distances(_random_directions(means.shape[1])).min(axis=1)
    return np.array(likeness(nearest).mean(), np.float32)


@cache
def _random_directions(width: int) -> Floats:
    """In opposite pairs, which cancel the sampling error."""
    probes = unit(np.random.default_rng(0).standard_normal((CALIBRATION_PROBES, width), np.float32))
    return np.concatenate([probes, -probes])
