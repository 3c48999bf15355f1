"""Chooses which tracks get a close look when the budget is short."""

from collections.abc import Mapping

from doorface.vision.track.track import Track
from doorface.vision.visit import Visit

# A face without a verdict gets up to this many looks for each that a decided one gets.
UNDECIDED_PRIORITY = 3


def choose(due: Mapping[Track, Visit], time_s: float, effort: float) -> list[Track]:
    """Under a budget, the one that has waited longest, or the largest of several. The rest stay due."""
    if effort >= 1 or not due:
        return list(due)

    def urgency(track: Track) -> tuple[float, float]:
        visit = due[track]
        priority = 1 if visit.verdict.is_decided else UNDECIDED_PRIORITY
        return priority * (time_s - visit.looked_s), track.face.box.size

    return [max(due, key=urgency)]
