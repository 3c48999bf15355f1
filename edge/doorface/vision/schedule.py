"""Chooses which tracks get a close look when the budget is short."""

from collections.abc import Mapping

from doorface.vision.track.track import Track
from doorface.vision.visit import Visit


def choose(due: Mapping[Track, Visit], time_s: float, effort: float) -> list[Track]:
    """Those left out are still due at the next frame."""
    if effort >= 1 or not due:
        return list(due)
    return [min(due, key=lambda track: (due[track].verdict.is_decided, -track.face.box.size))]
