"""A view as the liveness checks use it."""

from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

from doorface.vision.liveness.parallax import Parallax, Patch
from doorface.vision.model.view import View


@dataclass(eq=False)
class Look:
    """A view with its time. It remembers its comparisons with other looks, since each is needed many times."""

    view: View
    time_s: float
    _compared: "WeakKeyDictionary[Look, Parallax]" = field(default_factory=WeakKeyDictionary)

    @cached_property
    def patch(self) -> Patch:
        return Patch(self.view)

    def since(self, other: "Look") -> Parallax:
        if other not in self._compared:
            self._compared[other] = self.patch.since(other.patch)
        return self._compared[other]
