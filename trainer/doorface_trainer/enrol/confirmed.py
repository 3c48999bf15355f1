"""Judges the files of which a household has said "this is her", such as sightings in sunglasses or a mask."""

from collections.abc import Mapping
from contextlib import suppress

from doorface.vision.model.thresholds import Thresholds
from doorface_trainer.enrol.findings import Appearance, Findings, frames_of
from doorface_trainer.enrol.known import KnownFaces
from doorface_trainer.enrol.likeness import Reference, hint_likeness, least_score, sure_likeness
from doorface_trainer.enrol.subject import AmbiguousSubjectError, Group, Selection, choose_subject, one_in_each_frame


def take_confirmed(known: KnownFaces, strangers: Group) -> None:
    """Fills in each selection's `confirmed` and `unlikely`, and its `why_not` for the faces left out."""
    thresholds = known.thresholds
    meant = {
        selection: [
            face for file in selection.folder.confirmed for face in _meant(selection.findings[file], selection, known)
        ]
        for selection in known.references
    }
    for selection, faces in meant.items():
        for face in faces:
            objection = _objection(face, selection, known, strangers, thresholds)
            if objection := objection or _confirmed_twice(face, selection, meant, thresholds):
                selection.why_not[face] = objection
            else:
                selection.confirmed.append(face)
                is_likely = _score(face, known.references[selection], thresholds) >= hint_likeness(thresholds)
                if not is_likely and not selection.is_at_doors(face.features, thresholds):
                    selection.unlikely.append(face)


def _meant(found: Findings, selection: Selection, known: KnownFaces) -> Group:
    """The faces in a file that its confirmation is about: the main one, unless the resident is plainly beside it."""
    if not found.appearances:
        return []
    likeness = {face: known.references[selection].likeness(face) for face in found.appearances}
    faces = one_in_each_frame(likeness, known.thresholds)
    with suppress(AmbiguousSubjectError):
        main = choose_subject(found.appearances, known.thresholds, lambda group: bool(known.owner(group, selection)))
        others = [face for face in main if face not in faces]
        if frames_of(others).isdisjoint(frames_of(faces)):
            faces += others
    why = f"it is not the face in this file that is {selection.name}"
    if not faces:
        why = f"it shows several people, and it is not clear which is {selection.name}; crop it"
    selection.why_not |= {face: why for face in found.appearances if face not in faces}
    return faces


def _objection(
    face: Appearance, selection: Selection, known: KnownFaces, strangers: Group, thresholds: Thresholds
) -> str | None:
    reference = known.references[selection]
    to_beat = max(reference.likeness(face), hint_likeness(thresholds))
    likeness, name = known.nearest_resident(face, to_beat, besides=selection)
    if likeness >= to_beat:
        return f"it looks more like {name}"
    marked = max(strangers, key=lambda each: float(each.features @ face.features), default=None)
    if marked and marked.features @ face.features >= to_beat:
        return f"it looks more like the stranger marked in {marked.file.name}, whom it would let in"
    if _score(face, reference, thresholds) < least_score(thresholds):
        return f"it is no more like {selection.name} than a stranger is, so it would let strangers in"
    return None


def _score(face: Appearance, reference: Reference, thresholds: Thresholds) -> float:
    """The likeness with the person's usual face, calibrated as a door's score is."""
    likeness = reference.likeness(face)
    if calibration := thresholds.calibration:
        likeness -= float(calibration.view_offset(face.features) + calibration.enrolled_offset(reference.centre))
    return likeness


def _confirmed_twice(
    face: Appearance, selection: Selection, meant: Mapping[Selection, Group], thresholds: Thresholds
) -> str | None:
    for other, faces in meant.items():
        if other is not selection and any(face.features @ each.features >= sure_likeness(thresholds) for each in faces):
            return f"the same face is confirmed as {other.name}"
    return None
