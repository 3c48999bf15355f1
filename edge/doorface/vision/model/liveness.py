"""The protocol of the check that a recognised face belongs to a person who is there."""

from collections.abc import Callable
from typing import Protocol

from doorface.vision.model.frame import Frame
from doorface.vision.model.view import View

Matches = Callable[[View, float], bool]
"""Whether a view, taken alone at its time, shows the person whom the track is named after. It is costly."""


class Liveness(Protocol):
    """Watches one track."""

    @property
    def was_proven(self) -> bool: ...

    def wants_view(self, time_s: float, effort: float) -> bool: ...

    def observe(self, frame: Frame, view: View | None) -> None:
        """Takes each look at the track. `view` is None if the look showed no possible resident."""

    def proves(self, matches: Matches) -> bool:
        """Whether the newest view completes the evidence."""
