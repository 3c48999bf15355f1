"""Decides which of the faces in a person's folder are that person. A bystander who got in would get their name."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from doorface.vision.model.manifold import unit
from doorface_trainer.enrol.extraction import Appearance
from doorface_trainer.enrol.people import is_photo

# The subject must fill this many times more of the folder than anyone else.
MIN_LEAD = 1.5
# Against someone in nearly all the same frames only size and place speak, and a partner may be nearer the lens.
MIN_LEAD_OVER_COMPANION = 3.0
COMPANION_SHARE = 0.8
VIDEO_VOTES = 2

Group = list[Appearance]


class AmbiguousSubjectError(Exception):
    def __init__(self, first: Path, second: Path) -> None:
        super().__init__(f"in {first.name}" if first == second else f"in {first.name} and {second.name}")


def choose_subject(
    appearances: Sequence[Appearance], min_likeness: float, is_someone_else: Callable[[Group], bool] = lambda _: False
) -> Group:
    """The appearances of whoever the files are mostly of. `is_someone_else` is asked only to break a tie."""
    votes = share_votes(appearances)
    candidates = list(appearances)
    while True:
        subject = _largest_group(candidates, votes, min_likeness)
        others = _without(candidates, subject)
        if not others:
            return subject
        rival = _largest_group(others, votes, min_likeness)
        is_companion = len(_frames(subject) & _frames(rival)) >= COMPANION_SHARE * len(_frames(subject))
        lead = MIN_LEAD_OVER_COMPANION if is_companion else MIN_LEAD
        if sum(votes[each] for each in subject) >= lead * sum(votes[each] for each in rival):
            return subject
        known = [group for group in (subject, rival) if is_someone_else(group)]
        if len(known) != 1:
            raise AmbiguousSubjectError(subject[0].file, rival[0].file)
        candidates = _without(candidates, known[0])


def share_votes(appearances: Sequence[Appearance]) -> dict[Appearance, float]:
    """A photo has one vote and a video two, shared among its faces by prominence. A Live Photo's pair has one."""
    shots: defaultdict[Path, Group] = defaultdict(list)
    photos = {each.file.with_suffix(""): each.file for each in appearances if is_photo(each.file)}
    for each in appearances:
        shots[each.file if is_photo(each.file) else photos.get(each.file.with_suffix(""), each.file)].append(each)
    votes: dict[Appearance, float] = {}
    for shot, faces in shots.items():
        total = sum(each.prominence for each in faces)
        votes |= {each: (1 if is_photo(shot) else VIDEO_VOTES) * each.prominence / total for each in faces}
    return votes


def _frames(group: Group) -> set[tuple[Path, float]]:
    return {(each.file, sample.time_s) for each in group for sample in each.samples}


def _without(appearances: Group, unwanted: Group) -> Group:
    gone = set(unwanted)
    return [each for each in appearances if each not in gone]


def _largest_group(candidates: Group, votes: dict[Appearance, float], min_likeness: float) -> Group:
    """Members are compared with the group's centre, not each other, so that no chain of look-alikes gets in."""
    features = np.array([each.features for each in candidates])
    weights = np.array([votes[each] for each in candidates])
    backing = [weights[features @ each >= min_likeness].sum() for each in features]
    core = features @ features[np.argmax(backing)] >= min_likeness
    likeness = features @ unit(weights[core] @ features[core])
    members = set()
    # Two faces in one frame are two people, however alike.
    taken: set[tuple[Path, float]] = set()
    for index in np.argsort(-likeness, kind="stable"):
        frames = _frames([candidates[index]])
        if likeness[index] >= min_likeness and taken.isdisjoint(frames):
            members.add(candidates[index])
            taken |= frames
    return [each for each in candidates if each in members]
