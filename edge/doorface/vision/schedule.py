"""Chooses which tracks get a close look, in a crowd and when the budget is short."""

from collections.abc import Mapping

from doorface.vision.track.track import Track
from doorface.vision.visit import Visit

# A face without a verdict gets up to this many looks for each that a decided one gets.
UNDECIDED_PRIORITY = 3
# While a stranger is in view, a distant face waits for up to this long.
MAX_WAIT_S = 2.0


def can_wait(track: Track, visits: Mapping[Track, Visit], clear_px: float, time_s: float) -> bool:
    """Whether a new face beside a stranger's is still too small to be called one itself. Most soon grow or go."""
    verdict = visits[track].verdict
    if track.face.box.size >= clear_px or time_s - verdict.started_s >= MAX_WAIT_S or verdict.may_be_resident:
        return False
    return any(each.verdict.is_plainly_stranger for each in visits.values())


def choose(due: Mapping[Track, Visit], time_s: float, effort: float) -> list[Track]:
    """Under a budget, the one that has waited longest, or the largest of several. The rest stay due."""
    if effort >= 1 or not due:
        return list(due)

    def urgency(track: Track) -> tuple[float, float]:
        visit = due[track]
        priority = 1 if visit.verdict.is_decided else UNDECIDED_PRIORITY
        return priority * (time_s - visit.looked_s), track.face.box.size

    return [max(due, key=urgency)]
