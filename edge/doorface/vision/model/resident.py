"""All that a door knows of one person."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from doorface.vision.model.arrays import Floats
from doorface.vision.model.events import Person
from doorface.vision.model.manifold import Manifold


@dataclass(frozen=True)
class Resident:
    person: Person
    manifold: Manifold
    min_score: float = -math.inf
    """A threshold of this person's own, raised because a look-alike is absent from the door."""
    extras: Mapping[str, Mapping[str, Floats]] = field(default_factory=dict)
    """Groups of arrays that only some profiles' stages read, by their names in the person's file."""
