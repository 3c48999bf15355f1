"""A person's appearance manifold (Gupta 4.1): pose clusters, each a PCA subspace, and the transitions between them."""

from dataclasses import dataclass

import numpy as np

from doorface.vision.model.arrays import Floats

TRANSITION_STEP_S = 0.1


@dataclass(frozen=True, eq=False)
class Manifold:
    means: Floats
    """(poses, features)"""
    bases: Floats
    """(poses, components, features): orthonormal rows, or zeros where a cluster had too few views."""
    reaches: Floats
    """(poses, components): how far the subspace extends along each component."""
    transitions: Floats
    """(poses, poses): the chance of going from the row's pose to the column's in TRANSITION_STEP_S."""
    chance_likeness: Floats
    """(): the mean likeness of a random vector. Scores discount it, as a larger manifold is nearer to everybody."""


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


class Subspaces:
    """Pose clusters, with any leading axes, made ready so that one matrix product serves them all."""

    def __init__(self, means: Floats, bases: Floats, reaches: Floats) -> None:
        self._rows = np.concatenate([means[..., np.newaxis, :], bases], axis=-2)
        self._of_means = (self._rows @ means[..., np.newaxis].astype(np.float64))[..., 0]
        self._reaches = reaches

    def distances(self, features: Floats) -> Floats:
        """d(I, C) of (4.6), from one or more unit vectors to each cluster.

        Departure: a subspace ends where its views did, since an endless one also passes near strangers.
        """
        *clusters, width = self._rows.shape
        products = features.astype(self._rows.dtype) @ self._rows.reshape(-1, width).T
        products = products.reshape(*features.shape[:-1], *clusters)
        offsets = self._of_means[..., 1:]
        coordinates = np.clip(products[..., 1:] - offsets, -self._reaches, self._reaches)
        # The nearest point is the mean plus these coordinates, and only its direction matters.
        along = products[..., 0] + (coordinates * products[..., 1:]).sum(axis=-1)
        squared_length = self._of_means[..., 0] + (coordinates * (2 * offsets + coordinates)).sum(axis=-1)
        return np.asarray(np.sqrt(np.maximum(0, 2 - 2 * along / np.sqrt(np.maximum(squared_length, 1e-24)))))


def likeness(distances: Floats) -> Floats:
    """The cosine between two unit vectors that lie this far apart."""
    return np.asarray(1 - distances**2 / 2)
