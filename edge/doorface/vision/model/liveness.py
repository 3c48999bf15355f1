"""The protocol of the check that a recognised face is a solid head."""

from collections.abc import Callable
from typing import Protocol

from doorface.vision.model.view import View

Matches = Callable[[View, float], bool]
"""Whether a view, taken alone at its time, shows the person whom the track is named after. It is costly."""


class Liveness(Protocol):
    """Watches one track."""

    seems_flat: bool
    """Whether the face has moved as a sheet does."""

    def wants_view(self, time_s: float, effort: float) -> bool: ...

    def observe(self, view: View | None, time_s: float) -> None:
        """Takes each look at the track. `view` is None if the look showed no possible resident."""

    def proves(self, matches: Matches, strictness: float = 1.0) -> bool:
        """Whether the newest view completes the evidence. `strictness` multiplies what is asked."""
