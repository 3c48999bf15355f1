"""Settles which faces enter each manifold, in the light of the other folders and of the marked strangers."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from doorface.vision.model.events import Reason
from doorface.vision.model.thresholds import Thresholds
from doorface_trainer.enrol.extraction import Appearance, Findings
from doorface_trainer.enrol.likeness import (
    COPY_LIKENESS,
    Crowd,
    centre,
    fair_likeness,
    photo_likeness,
    strong_likeness,
    sure_likeness,
    weight,
)
from doorface_trainer.enrol.people import PersonFolder, is_photo
from doorface_trainer.enrol.subject import AmbiguousSubjectError, Group, choose_subject, share_votes

# A usable face this many times less prominent than an unusable one is in the background.
BACKGROUND_RATIO = 2.0
MAIN_FACE_VOTES = 0.5


@dataclass(eq=False)
class Selection:
    folder: PersonFolder
    findings: dict[Path, Findings]
    subject: Group = field(default_factory=list)
    why_not: dict[Appearance, str] = field(default_factory=dict)
    """For those left-out faces of which more is known than that they do not match."""
    problem: str | None = None
    """What stops the build. There is then no subject."""

    @property
    def name(self) -> str:
        return self.folder.person.name

    @property
    def appearances(self) -> Group:
        return [each for found in self.findings.values() for each in found.appearances]


@dataclass(frozen=True)
class Choice:
    selections: list[Selection]
    residents_among_marked: dict[Appearance, str]
    """Faces in the strangers' folder that are a resident's, with the name."""


def select(
    folders: Sequence[PersonFolder], findings: Mapping[Path, Findings], marked: Group, thresholds: Thresholds
) -> Choice:
    selections = [Selection(folder, {file: findings[file] for file in folder.files}) for folder in folders]
    for selection in selections:
        _choose(selection, thresholds)
    known = _KnownFaces(selections, marked, thresholds)
    for selection in selections:
        if selection.problem:
            _choose(selection, thresholds, lambda group: known.owner(group) is not None)
    known = _KnownFaces(selections, marked, thresholds)
    mistaken = known.residents_among_marked()
    strangers = [each for each in marked if each not in mistaken]
    for selection in known.crowds:
        _drop_others(selection, known, strangers, thresholds)
        _stop_if_outvoted(selection, known)
    return Choice(selections, mistaken)


def obstacle(findings: Sequence[Findings]) -> str:
    """Why these files gave no usable face."""
    if flaws := sum((found.flaws for found in findings), Counter[Reason]()):
        return f"the face is {flaws.most_common(1)[0][0].value.replace('_', ' ')}"
    return next((found.failure for found in findings if found.failure), "no face was found")


class _KnownFaces:
    def __init__(self, selections: Sequence[Selection], marked: Group, thresholds: Thresholds) -> None:
        self.crowds = {selection: Crowd(selection.subject) for selection in selections if selection.subject}
        self._people = list(self.crowds)
        self._centres = np.array([crowd.centre for crowd in self.crowds.values()])
        self._marked = marked
        self._thresholds = thresholds

    def nearest_resident(self, face: Appearance, besides: Selection | None = None) -> tuple[float, str]:
        """The likeness and the name, or 0 where nobody comes near a match."""
        near = np.flatnonzero(
            self._centres.reshape(-1, len(face.features)) @ face.features >= fair_likeness(self._thresholds)
        )
        people = [self._people[index] for index in near if self._people[index] is not besides]
        return max(((self.crowds[person].likeness(face), person.name) for person in people), default=(0.0, ""))

    def owner(self, group: Group, besides: Selection | None = None) -> str | None:
        """Whom else the group shows."""
        middle = centre(group)
        for person, crowd in self.crowds.items():
            if person is not besides and crowd.centre @ middle >= strong_likeness(self._thresholds):
                return person.name
        sure = sure_likeness(self._thresholds)
        return next((f"the stranger in {each.file}" for each in self._marked if each.features @ middle >= sure), None)

    def residents_among_marked(self) -> dict[Appearance, str]:
        """A file's main face is taken at the user's word unless it is surely a resident; one beside it is not."""
        main = {each.file: each for each in sorted(self._marked, key=lambda each: each.prominence)}
        nearest = {each: self.nearest_resident(each) for each in self._marked}
        sure, match = sure_likeness(self._thresholds), self._thresholds.match_score
        with_stranger = {each.file for each in main.values() if nearest[each][0] < match}
        return {
            each: name
            for each, (likeness, name) in nearest.items()
            if likeness >= (match if each.file in with_stranger else sure)
        }


def _choose(
    selection: Selection, thresholds: Thresholds, is_someone_else: Callable[[Group], bool] = lambda _: False
) -> None:
    name, path, findings = selection.name, selection.folder.path, selection.findings
    if not selection.appearances:
        selection.problem = f"no usable face of {name} in {path}: {obstacle(list(findings.values()))}"
        return
    try:
        subject = choose_subject(selection.appearances, thresholds.same_person_likeness, is_someone_else)
    except AmbiguousSubjectError as error:
        selection.problem = (
            f"cannot tell who {name} is: {path} shows two different faces about equally, {error};"
            f" add pictures of {name} alone"
        )
        return
    if all(BACKGROUND_RATIO * each.prominence < findings[each.file].unusable_prominence for each in subject):
        selection.problem = (
            f"no usable face of {name} in {path}: the only clear one is in the background of {subject[0].file.name}"
        )
        return
    selection.subject, selection.problem = subject, None


def _drop_others(selection: Selection, known: _KnownFaces, strangers: Group, thresholds: Thresholds) -> None:
    """A sibling's misfiled photo resembles the folder's owner enough to get in, and the sibling far more."""
    subject, own = set(selection.subject), known.crowds[selection]
    marked = np.array([each.features for each in strangers])
    copies: Group = []
    doubtful: Group = []
    for face in selection.appearances:
        likeness, name = known.nearest_resident(face, besides=selection)
        reason = f"it looks more like {name}"
        to_marked = marked @ face.features if strangers else np.zeros(1)
        is_copy = to_marked.max() >= COPY_LIKENESS
        if is_copy or to_marked.max() > likeness:
            likeness = float(to_marked.max())
            reason = f"it is marked as a stranger, by {strangers[to_marked.argmax()].file.name}"
        if is_copy or likeness >= max(fair_likeness(thresholds), own.likeness(face) + thresholds.rival_margin):
            selection.why_not[face] = reason
            if face in subject:
                (copies if is_copy else doubtful).append(face)
        elif face in subject and is_photo(face.file) and own.likeness(face) < photo_likeness(thresholds):
            doubtful.append(face)
    # The rest of a folder cannot overrule most of it: a twin's only good video is nearer the twin than a poor photo.
    if 2 * sum(weight(each) for each in doubtful) > sum(weight(each) for each in selection.subject):
        doubtful = []
    unwanted = {*copies, *doubtful}
    selection.subject = [each for each in selection.subject if each not in unwanted]
    if not selection.subject:
        selection.problem = (
            f"no usable face of {selection.name} in {selection.folder.path}: all are marked as strangers"
        )


def _stop_if_outvoted(selection: Selection, known: _KnownFaces) -> None:
    """Two of Bob's photos in Ann's folder outvote her one. Twins look the same from here, so nothing is guessed."""
    owner = known.owner(selection.subject, besides=selection) if selection.subject else None
    if owner is None:
        return
    shown = {each.file for each in selection.subject}
    for face, votes in share_votes(selection.appearances).items():
        if face.file not in shown and votes > MAIN_FACE_VOTES and face not in selection.why_not:
            selection.problem = (
                f"cannot tell who {selection.name} is: {selection.subject[0].file} looks like {owner},"
                f" and {face.file.name} shows someone else; remove whichever is not {selection.name}"
            )
            selection.subject = []
            return
