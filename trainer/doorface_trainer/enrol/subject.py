"""Decides which of the faces in a person's folder are that person. A bystander who got in would get their name."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from doorface.recognize.manifold import unit
from doorface_trainer.enrol.extraction import Appearance

# The subject must fill this many times more of the folder than anyone else.
MIN_LEAD = 1.5


class AmbiguousSubjectError(Exception):
    def __init__(self, first: Path, second: Path) -> None:
        super().__init__(f"in {first.name}" if first == second else f"in {first.name} and {second.name}")


def choose_subject(appearances: Sequence[Appearance], min_likeness: float) -> list[Appearance]:
    """The appearances of whoever the files are mostly of. Each file has one vote, shared out by prominence."""
    votes = _votes(appearances)
    subject = _largest_group(list(appearances), votes, min_likeness)
    others = [appearance for appearance in appearances if appearance not in subject]
    if others:
        rival = _largest_group(others, votes, min_likeness)
        if sum(votes[each] for each in subject) < MIN_LEAD * sum(votes[each] for each in rival):
            raise AmbiguousSubjectError(subject[0].file, rival[0].file)
    return subject


def _votes(appearances: Sequence[Appearance]) -> dict[Appearance, float]:
    weights = {each: sum(sample.prominence for sample in each.samples) for each in appearances}
    totals: defaultdict[Path, float] = defaultdict(float)
    for appearance, weight in weights.items():
        totals[appearance.file] += weight
    return {appearance: weight / totals[appearance.file] for appearance, weight in weights.items()}


def _largest_group(
    candidates: list[Appearance], votes: dict[Appearance, float], min_likeness: float
) -> list[Appearance]:
    """Members are compared with the group's centre, not each other, so that no chain of look-alikes gets in."""
    features = np.array([each.features for each in candidates])
    weights = np.array([votes[each] for each in candidates])
    alike = features @ features.T >= min_likeness
    core = alike[(alike @ weights).argmax()]
    likeness = features @ unit(weights[core] @ features[core])
    group: list[Appearance] = []
    for index in np.argsort(-likeness, kind="stable"):
        candidate = candidates[index]
        if likeness[index] >= min_likeness and not any(_side_by_side(candidate, member) for member in group):
            group.append(candidate)
    return [each for each in candidates if each in group]


def _side_by_side(first: Appearance, second: Appearance) -> bool:
    """Two faces in one frame are two people, however alike."""
    if first.file != second.file:
        return False
    return not {sample.time_s for sample in first.samples}.isdisjoint(sample.time_s for sample in second.samples)
