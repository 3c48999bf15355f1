"""A person's appearance manifold (Gupta 4.1): pose clusters, each a PCA subspace, and the transitions between them."""

from dataclasses import dataclass

import numpy as np

from doorface.arrays import Floats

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
    """(): the mean likeness of a random vector. A larger manifold lies nearer to everybody, and this undoes that."""


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


def pose_distances(features: Floats, means: Floats, bases: Floats, reaches: Floats) -> Floats:
    """The distance d(I, C) of (4.6) from a unit vector to each cluster. The clusters may have any leading axes.

    Departure: a subspace ends where its views did, since an endless one also passes near strangers.
    """
    coordinates = np.clip((bases @ (features - means)[..., np.newaxis])[..., 0], -reaches, reaches)
    nearest = means + (coordinates[..., np.newaxis, :] @ bases)[..., 0, :]
    return np.asarray(np.linalg.norm(features - unit(nearest), axis=-1))


def likeness(distances: Floats) -> Floats:
    """The cosine between two unit vectors that lie this far apart."""
    return np.asarray(1 - distances**2 / 2)
