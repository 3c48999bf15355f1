"""One view's scores."""

import math
from dataclasses import dataclass

from doorface.vision.model.arrays import Floats
from doorface.vision.model.events import Reason


@dataclass(frozen=True, eq=False)
class Match:
    features: Floats
    scores: Floats
    """One for each resident."""
    flaw: Reason | None = None
    """What keeps the view from being a clear one."""
    stranger_score: float = -math.inf
    """The score against the nearest face that was marked as a stranger's."""
    is_oblique: bool = False
    """Whether the view meets `Thresholds.oblique`."""

    @property
    def best_score(self) -> float:
        return float(self.scores.max(initial=-1))
