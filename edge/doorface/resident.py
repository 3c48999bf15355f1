"""All that a door knows of one person."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from doorface.aam.mahalanobis import AppearanceClass
from doorface.arrays import Floats
from doorface.events import Person
from doorface.recognize.manifold import Manifold

_PARTS: dict[str, Any] = {"manifold": Manifold, "crops": Manifold, "appearance": AppearanceClass}
# A household is padded to its largest manifold.
MAX_POSES = 32
MAX_COMPONENTS = 16


@dataclass(frozen=True)
class Resident:
    person: Person
    manifold: Manifold
    crops: Manifold | None = None
    """Over Weber-faces of unaligned boxes, in profiles that follow by Gupta's Algorithm 3."""
    appearance: AppearanceClass | None = None
    """In profiles that have an AAM."""

    def to_arrays(self) -> dict[str, Floats]:
        parts = {name: getattr(self, name) for name in _PARTS}
        return {f"{name}.{key}": array for name, part in parts.items() if part for key, array in vars(part).items()}

    @classmethod
    def from_arrays(cls, person: Person, arrays: dict[str, Floats]) -> "Resident":
        """Raises ValueError unless the arrays fit each other."""
        present = {"manifold"} | (_PARTS.keys() & {key.split(".")[0] for key in arrays})
        keys = {part: {field.name: f"{part}.{field.name}" for field in fields(_PARTS[part])} for part in present}
        if odd := arrays.keys() ^ {key for part in keys.values() for key in part.values()}:
            raise ValueError(f"the array {min(odd)!r} is {'not known' if min(odd) in arrays else 'missing'}")
        for key, array in arrays.items():
            if array.dtype.kind != "f":
                raise ValueError(f"{key} does not hold floating-point numbers")
        parts = {part: _PARTS[part](**{name: arrays[key] for name, key in keys[part].items()}) for part in present}
        for name, part in parts.items():
            (_check_manifold if isinstance(part, Manifold) else _check_appearance)(name, part)
        return cls(person, **parts)


def _check_manifold(name: str, manifold: Manifold) -> None:
    if manifold.bases.ndim != 3:
        raise ValueError(f"{name}.bases has the wrong shape {manifold.bases.shape}")
    poses, components, features = manifold.bases.shape
    if not (0 < poses <= MAX_POSES and components <= MAX_COMPONENTS):
        raise ValueError(f"{name} is outside the limits of 1 to {MAX_POSES} poses and {MAX_COMPONENTS} components")
    shapes = {"means": (poses, features), "reaches": (poses, components), "transitions": (poses, poses)}
    _check_shapes(name, manifold, shapes | {"chance_likeness": ()})
    if (manifold.transitions <= 0).any() or not np.allclose(manifold.transitions.sum(axis=1), 1, atol=0.01):
        raise ValueError(f"the rows of {name}.transitions are not probabilities")
    # Such a manifold would lie near every face.
    if not -0.1 < manifold.chance_likeness < 1 or (manifold.reaches < 0).any() or (manifold.reaches > 4).any():
        raise ValueError(f"{name} has a reach or a chance likeness that no face gives")


def _check_appearance(name: str, appearance: AppearanceClass) -> None:
    size = appearance.centroid.size
    _check_shapes(name, appearance, {"centroid": (size,), "covariance": (size, size)})


def _check_shapes(name: str, part: object, shapes: dict[str, Any]) -> None:
    for key, shape in shapes.items():
        if (found := getattr(part, key).shape) != shape:
            raise ValueError(f"{name}.{key} has the wrong shape: {found}, not {shape}")
