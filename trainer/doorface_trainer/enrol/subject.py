"""Decides which of the faces in a person's folder are that person. A bystander who got in would get their name."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from doorface.vision.model.arrays import Floats
from doorface.vision.model.manifold import unit
from doorface.vision.model.thresholds import Thresholds
from doorface_trainer.enrol.findings import Appearance, Findings, frames_of
from doorface_trainer.enrol.likeness import centre, hint_likeness, match_likeness, strong_likeness, sure_likeness
from doorface_trainer.enrol.people import PersonFolder, is_photo

# The subject must fill this many times more of the folder than anyone else.
MIN_LEAD = 1.5
# Someone who is in nearly all the same frames differs only in size and place, and a partner may be nearer the lens.
MIN_LEAD_OVER_COMPANION = 3.0
COMPANION_SHARE = 0.8
VIDEO_VOTES = 2
MIN_PORTRAITS = 3

Group = list[Appearance]


@dataclass(eq=False)
class Selection:
    """What has been decided of one person's folder."""

    folder: PersonFolder
    findings: dict[Path, Findings]
    anchor: Floats | None = None
    """(poses, features): the face that the doors already have, as unit vectors."""
    subject: Group = field(default_factory=list)
    """The faces that are this person's by likeness."""
    confirmed: Group = field(default_factory=list)
    """The faces that are theirs on the household's word."""
    why_not: dict[Appearance, str] = field(default_factory=dict)
    """For those left-out faces of which more is known than that they do not match."""
    problem: str | None = None
    """Why the person cannot be enrolled. There is then no subject."""
    choices: Sequence[Group] = ()
    """Two faces, if the owner must say which is the person. With a subject, that is the first."""
    unlikely: Group = field(default_factory=list)
    """The confirmed faces that may well be an outsider's, and that the doors do not have yet."""

    @property
    def name(self) -> str:
        return self.folder.person.name

    @property
    def appearances(self) -> Group:
        """Every face in the ordinary videos and photos."""
        return [each for file in self.folder.files for each in self.findings[file].appearances]

    @property
    def chosen(self) -> Appearance | None:
        """The face of which the owner has said that it is the person, if its file is still there."""
        wanted = self.folder.chosen_face
        return next((each for each in self.appearances if each.fingerprint == wanted), None) if wanted else None

    def is_at_doors(self, features: Floats, thresholds: Thresholds) -> bool:
        """Whether a face matches the anchor."""
        return self.anchor is not None and bool((self.anchor @ features).max() >= match_likeness(thresholds))


class AmbiguousSubjectError(Exception):
    def __init__(self, groups: tuple[Group, Group], are_similar: bool) -> None:
        self.groups = groups
        first, second = (group[0].file for group in groups)
        files = first.name if first == second else f"{first.name} and {second.name}"
        super().__init__(f"two {'similar' if are_similar else 'different'} faces about equally, in {files}")


def choose_subject(
    appearances: Sequence[Appearance],
    thresholds: Thresholds,
    is_someone_else: Callable[[Group], bool] = lambda _: False,
    has_look_alike: Callable[[Group], bool] = lambda _: False,
) -> Group:
    """The appearances of whoever the files are mostly of. The two callbacks are asked only to break a tie."""
    votes = share_votes(appearances)
    candidates = list(appearances)
    while True:
        subject = _largest_group(candidates, votes, thresholds)
        others = _without(candidates, subject)
        if not others:
            return subject
        rival = _largest_group(others, votes, thresholds)
        frames = frames_of(subject)
        is_companion = len(frames & frames_of(rival)) >= COMPANION_SHARE * len(frames)
        lead = MIN_LEAD_OVER_COMPANION if is_companion else MIN_LEAD
        if sum(votes[each] for each in subject) >= lead * sum(votes[each] for each in rival):
            return subject
        known = [group for group in (subject, rival) if is_someone_else(group)]
        if len(known) == 1:
            candidates = _without(candidates, known[0])
            continue
        likeness = float(centre(subject) @ centre(rival))
        # In a collage, either face will do: the door would give both the name, whichever was enrolled.
        if not known and likeness >= strong_likeness(thresholds) and not has_look_alike(subject):
            return subject
        raise AmbiguousSubjectError((subject, rival), likeness >= thresholds.same_person_likeness)


def choose_among_portraits(appearances: Sequence[Appearance], thresholds: Thresholds) -> Group:
    """The faces that agree at a lower likeness, if the files are three or more photos of one face each.

    Photos that were taken years apart can all fall short of each other. Three of them seldom show three people.
    """
    files = {each.file for each in appearances}
    if len(files) == len(appearances) >= MIN_PORTRAITS and all(map(is_photo, files)):
        with suppress(AmbiguousSubjectError):
            if all(_is_alone(each, appearances, thresholds) for each in appearances):
                return choose_subject(appearances, replace(thresholds, same_person_likeness=hint_likeness(thresholds)))
    return []


def _is_alone(face: Appearance, faces: Sequence[Appearance], thresholds: Thresholds) -> bool:
    others = (each for each in faces if each is not face)
    return all(each.features @ face.features < thresholds.same_person_likeness for each in others)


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


def one_in_each_frame(likeness: Mapping[Appearance, float], thresholds: Thresholds) -> Group:
    """The faces that are like enough to a person, and of those that share a frame only the most like.

    Two faces in one frame are two people, unless they are more alike than twins: a mirror, or a strip of photos.
    """
    members = set()
    taken: dict[tuple[Path, float], Appearance] = {}
    for face in sorted(likeness, key=lambda face: -likeness[face]):
        frames = frames_of([face])
        beside = {taken[frame] for frame in frames if frame in taken}
        is_apart = any(each.features @ face.features < sure_likeness(thresholds) for each in beside)
        if likeness[face] >= thresholds.same_person_likeness and not is_apart:
            members.add(face)
            taken |= dict.fromkeys(frames - taken.keys(), face)
    return [each for each in likeness if each in members]


def _without(appearances: Group, unwanted: Group) -> Group:
    gone = set(unwanted)
    return [each for each in appearances if each not in gone]


def _largest_group(candidates: Group, votes: dict[Appearance, float], thresholds: Thresholds) -> Group:
    features = np.array([each.features for each in candidates])
    weights = np.array([votes[each] for each in candidates])
    backing = [weights[features @ each >= thresholds.same_person_likeness].sum() for each in features]
    return group_around(candidates[np.argmax(backing)], candidates, votes, thresholds)


def group_around(face: Appearance, candidates: Group, votes: dict[Appearance, float], thresholds: Thresholds) -> Group:
    """The candidates who are that face's person.

    Members are compared with the group's centre, not each other, so that no chain of look-alikes gets in.
    """
    features = np.array([each.features for each in candidates])
    weights = np.array([votes[each] for each in candidates])
    core = features @ face.features >= thresholds.same_person_likeness
    likeness = features @ unit(weights[core] @ features[core])
    return one_in_each_frame(dict(zip(candidates, likeness.tolist(), strict=True)), thresholds)
