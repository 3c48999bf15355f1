"""All that a door knows of one person."""

from dataclasses import dataclass
from typing import Any

from doorface.aam.mahalanobis import AppearanceClass
from doorface.arrays import Floats
from doorface.events import Person
from doorface.recognize.manifold import Manifold

_PARTS: dict[str, Any] = {"manifold": Manifold, "crops": Manifold, "appearance": AppearanceClass}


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
        parts: dict[str, dict[str, Floats]] = {}
        for key, array in arrays.items():
            part, field = key.split(".")
            parts.setdefault(part, {})[field] = array
        return cls(person, **{part: _PARTS[part](**fields) for part, fields in parts.items()})
