"""Looks a face up among the residents and the marked strangers of a build."""

from collections.abc import Sequence

import numpy as np

from doorface.vision.model.thresholds import Thresholds
from doorface_trainer.enrol.findings import Appearance
from doorface_trainer.enrol.likeness import Reference, centre, match_likeness, strong_likeness, sure_likeness
from doorface_trainer.enrol.people import is_recovered
from doorface_trainer.enrol.subject import Group, Selection


class KnownFaces:
    def __init__(self, selections: Sequence[Selection], marked: Group, thresholds: Thresholds) -> None:
        self.references = {selection: Reference(selection.subject) for selection in selections if selection.subject}
        self.thresholds = thresholds
        self._people = list(self.references)
        self._centres = np.array([reference.centre for reference in self.references.values()])
        self._marked = marked

    def nearest_resident(
        self, face: Appearance, min_likeness: float, besides: Selection | None = None
    ) -> tuple[float, str]:
        """The likeness and the name, or 0 where nobody's centre reaches `min_likeness`."""
        near = np.flatnonzero(self._centres.reshape(-1, len(face.features)) @ face.features >= min_likeness)
        people = [self._people[index] for index in near if self._people[index] is not besides]
        return max(((self.references[person].likeness(face), person.name) for person in people), default=(0.0, ""))

    def owner(self, group: Group, besides: Selection | None = None) -> str | None:
        """The resident or marked stranger whom the group plainly shows."""
        middle = centre(group)
        for person, reference in self.references.items():
            if person is not besides and reference.centre @ middle >= strong_likeness(self.thresholds):
                return person.name
        sure = sure_likeness(self.thresholds)
        return next((f"the stranger in {each.file}" for each in self._marked if each.features @ middle >= sure), None)

    def residents_among_marked(self) -> dict[Appearance, str]:
        """The marked faces that are a resident's, with the name.

        A file's main face stays marked unless it is surely a resident. A face beside a stranger need only match one.
        """
        main = {each.file: each for each in sorted(self._marked, key=lambda each: each.prominence)}
        sure, match = sure_likeness(self.thresholds), match_likeness(self.thresholds)
        nearest = {each: self.nearest_resident(each, self.thresholds.same_person_likeness) for each in self._marked}
        # A recovered file is no picture: each of its faces was marked on its own.
        with_stranger = {
            each.file for each in main.values() if nearest[each][0] < match and not is_recovered(each.file)
        }
        return {
            each: name
            for each, (likeness, name) in nearest.items()
            if likeness >= (match if each.file in with_stranger else sure)
        }
