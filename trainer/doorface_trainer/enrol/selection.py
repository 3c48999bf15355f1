"""Settles which faces enter each manifold, in the light of the other folders and of the marked strangers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from doorface.vision.model.arrays import Floats
from doorface.vision.model.thresholds import Thresholds
from doorface_trainer.enrol.confirmed import take_confirmed
from doorface_trainer.enrol.findings import Appearance, Findings, why_no_face
from doorface_trainer.enrol.known import KnownFaces
from doorface_trainer.enrol.likeness import (
    COPY_LIKENESS,
    centre,
    fair_likeness,
    photo_likeness,
    strong_likeness,
    weight,
)
from doorface_trainer.enrol.people import CONFIRMED, PersonFolder, is_photo, is_recovered
from doorface_trainer.enrol.subject import (
    AmbiguousSubjectError,
    Group,
    Selection,
    choose_among_portraits,
    choose_subject,
    group_around,
    one_in_each_frame,
    share_votes,
)

# A usable face this many times less prominent than an unusable one is in the background.
BACKGROUND_RATIO = 2.0
MAIN_FACE_VOTES = 0.5


@dataclass(frozen=True)
class Choice:
    selections: list[Selection]
    residents_among_marked: dict[Appearance, str]
    """Faces in the strangers' folder that are a resident's, with the name."""


def select(
    folders: Sequence[PersonFolder],
    findings: Mapping[Path, Findings],
    marked: Group,
    thresholds: Thresholds,
    anchors: Mapping[str, Floats],
) -> Choice:
    """`anchors` has each `Selection.anchor`, by id."""
    selections = [
        Selection(folder, {file: findings[file] for file in folder.sources}, anchors.get(folder.person.id))
        for folder in folders
    ]
    for selection in selections:
        _choose(selection, thresholds)
    known = KnownFaces(selections, marked, thresholds)
    for selection in selections:
        if selection.problem:
            _break_tie(selection, selections, known)
        _keep_known_face(selection, thresholds)
    known = KnownFaces(selections, marked, thresholds)
    mistaken = known.residents_among_marked()
    strangers = [each for each in marked if each not in mistaken]
    for selection in known.references:
        _drop_others(selection, known, strangers, thresholds)
        _stop_if_outvoted(selection, known)
    take_confirmed(KnownFaces(selections, strangers, thresholds), strangers)
    return Choice(selections, mistaken)


def _choose(
    selection: Selection,
    thresholds: Thresholds,
    is_someone_else: Callable[[Group], bool] = lambda _: False,
    has_look_alike: Callable[[Group], bool] = lambda _: True,
) -> None:
    """Sets the selection's subject or its problem, from its own folder."""
    name, folder, findings = selection.name, selection.folder, selection.findings
    selection.choices = ()
    if failure := folder.complaint or (findings[folder.recovered].failure if folder.recovered else None):
        selection.problem = failure
    elif folder.recovered:
        selection.subject = _like_recovered(findings[folder.recovered].appearances[0], selection, thresholds)
    elif not selection.appearances:
        selection.problem = f"no usable face of {name} in {folder.path}: {why_no_face(findings.values())}"
    else:
        try:
            subject = choose_subject(selection.appearances, thresholds, is_someone_else, has_look_alike)
        except AmbiguousSubjectError as error:
            if not (subject := choose_among_portraits(selection.appearances, thresholds)):
                selection.problem = f"cannot tell who {name} is: {folder.path} shows {error}; {advice(name)}"
                selection.choices = error.groups
                return
        if all(BACKGROUND_RATIO * each.prominence < findings[each.file].unusable_prominence for each in subject):
            selection.problem = (
                f"no usable face of {name} in {folder.path}:"
                f" the only clear one is in the background of {subject[0].file.name}"
            )
        else:
            selection.subject, selection.problem = subject, None


def _break_tie(selection: Selection, selections: Sequence[Selection], known: KnownFaces) -> None:
    """Chooses again, now knowing who else there is."""

    def has_look_alike(group: Group) -> bool:
        others = (face for other in selections if other is not selection for face in other.appearances)
        strong = strong_likeness(known.thresholds)
        return any(face.features @ each.features >= strong for face in others for each in group)

    _choose(selection, known.thresholds, lambda group: known.owner(group) is not None, has_look_alike)


def _keep_known_face(selection: Selection, thresholds: Thresholds) -> None:
    """Keeps the face that the owner picked, or that the doors have, however many files show someone else."""
    if selection.folder.recovered or not (selection.subject or selection.choices):
        return
    chosen, voted = selection.chosen, selection.subject
    known = chosen or _most_like_anchor(selection, thresholds)
    if not known or known in voted or (voted and not chosen and selection.is_at_doors(centre(voted), thresholds)):
        return
    own = group_around(known, selection.appearances, share_votes(selection.appearances), thresholds)
    others = [group for group in (voted, *selection.choices) if group and set(own).isdisjoint(group)]
    selection.subject, selection.problem = own, None
    selection.choices = (own, others[0]) if others and not chosen else ()
    if not chosen:
        why = f"it is not the face that the doors have for {selection.name}"
        selection.why_not |= {face: why for group in others for face in group}


def _most_like_anchor(selection: Selection, thresholds: Thresholds) -> Appearance | None:
    """None unless one of the folder's faces matches the anchor."""
    if (anchor := selection.anchor) is None:
        return None
    best = max(selection.appearances, key=lambda face: float((anchor @ face.features).max()))
    return best if selection.is_at_doors(best.features, thresholds) else None


def advice(name: str) -> str:
    """For a folder that shows two faces."""
    return (
        f"say which is {name} on their page in the console, or delete the files of whoever is not;"
        f" if both are, move the less usual into the sub-folder '{CONFIRMED}'"
    )


def _like_recovered(recovered: Appearance, selection: Selection, thresholds: Thresholds) -> Group:
    """The recovered face, and the new ones that match it. However many photos show someone else, they cannot win."""
    poses = np.array([recovered.features, *(view.features for view in recovered.views)])
    likeness = {face: float((poses @ face.features).max()) for face in selection.appearances}
    return [recovered, *one_in_each_frame(likeness, thresholds)]


def _drop_others(selection: Selection, known: KnownFaces, strangers: Group, thresholds: Thresholds) -> None:
    """Leaves out faces that are more like someone else: a sibling's misfiled photo resembles the owner too."""
    subject, own = set(selection.subject), known.references[selection]
    marked = np.array([each.features for each in strangers])
    copies: Group = []
    doubtful: Group = []
    for face in selection.appearances:
        likeness, name = known.nearest_resident(face, fair_likeness(thresholds), besides=selection)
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
    is_most = 2 * sum(map(weight, doubtful)) > sum(map(weight, selection.subject))
    unwanted = set(copies) if is_most and not selection.folder.recovered else {*copies, *doubtful}
    selection.subject = [each for each in selection.subject if each not in unwanted]
    if not selection.subject:
        selection.choices = ()
        selection.problem = (
            f"no usable face of {selection.name} in {selection.folder.path}: all are marked as strangers"
        )


def _stop_if_outvoted(selection: Selection, known: KnownFaces) -> None:
    """Asks where two of Bob's photos in Ann's folder outvote her one. Twins look the same, so nothing is guessed."""
    if not selection.subject or is_recovered(selection.subject[0].file) or selection.chosen:
        return
    if selection.is_at_doors(centre(selection.subject), known.thresholds):
        return
    if (owner := known.owner(selection.subject, besides=selection)) is None:
        return
    shown = {each.file for each in selection.subject}
    for face, votes in share_votes(selection.appearances).items():
        if face.file not in shown and votes > MAIN_FACE_VOTES and face not in selection.why_not:
            selection.problem = (
                f"cannot tell who {selection.name} is: {selection.subject[0].file} looks like {owner},"
                f" and {face.file.name} shows someone else; remove whichever is not {selection.name}"
            )
            selection.choices, selection.subject = ([face], selection.subject), []
            return
