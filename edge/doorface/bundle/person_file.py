"""The arrays in one person's file, and their checks. See `docs/reference/bundle.md`."""

from collections.abc import Mapping
from dataclasses import fields

import numpy as np

from doorface.vision.model.arrays import Floats
from doorface.vision.model.events import Person
from doorface.vision.model.manifold import Manifold
from doorface.vision.model.resident import Resident

# The gallery pads every manifold to the largest one.
MAX_POSES = 32
MAX_COMPONENTS = 16
_MANIFOLD = [field.name for field in fields(Manifold)]
_GROUPS = {"manifold": _MANIFOLD, "crops": _MANIFOLD, "appearance": ["centroid", "covariance"]}


def to_arrays(resident: Resident) -> dict[str, Floats]:
    groups = {"manifold": vars(resident.manifold), **resident.extras}
    return {f"{name}.{key}": array for name, group in groups.items() for key, array in group.items()}


def from_arrays(person: Person, arrays: Mapping[str, Floats]) -> Resident:
    """Raises ValueError unless the arrays fit each other."""
    present = [name for name in _GROUPS if name == "manifold" or any(key.startswith(f"{name}.") for key in arrays)]
    if odd := arrays.keys() ^ {f"{name}.{key}" for name in present for key in _GROUPS[name]}:
        raise ValueError(f"the array {min(odd)!r} is {'not known' if min(odd) in arrays else 'missing'}")
    for key, array in arrays.items():
        if array.dtype.kind != "f":
            raise ValueError(f"{key} does not hold floating-point numbers")
    groups = {name: {key: arrays[f"{name}.{key}"] for key in _GROUPS[name]} for name in present}
    for name, group in groups.items():
        if _GROUPS[name] is _MANIFOLD:
            _check_manifold(name, Manifold(**group))
        else:
            size = group["centroid"].size
            _check_shapes(name, group, {"centroid": (size,), "covariance": (size, size)})
    return Resident(person, Manifold(**groups.pop("manifold")), extras=groups)


def _check_manifold(name: str, manifold: Manifold) -> None:
    if manifold.bases.ndim != 3:
        raise ValueError(f"{name}.bases has the wrong shape {manifold.bases.shape}")
    poses, components, features = manifold.bases.shape
    if not (0 < poses <= MAX_POSES and components <= MAX_COMPONENTS):
        raise ValueError(f"{name} is outside the limits of 1 to {MAX_POSES} poses and {MAX_COMPONENTS} components")
    shapes = {"means": (poses, features), "reaches": (poses, components), "transitions": (poses, poses)}
    _check_shapes(name, vars(manifold), shapes | {"chance_likeness": ()})
    if (manifold.transitions <= 0).any() or not np.allclose(manifold.transitions.sum(axis=1), 1, atol=0.01):
        raise ValueError(f"the rows of {name}.transitions are not probabilities")
    # Such a manifold would match every face.
    if not -0.1 < manifold.chance_likeness < 1 or (manifold.reaches < 0).any() or (manifold.reaches > 4).any():
        raise ValueError(f"{name} has a reach or a chance likeness that no face gives")


def _check_shapes(name: str, group: Mapping[str, Floats], shapes: Mapping[str, tuple[int, ...]]) -> None:
    for key, shape in shapes.items():
        if (found := group[key].shape) != shape:
            raise ValueError(f"{name}.{key} has the wrong shape: {found}, not {shape}")
