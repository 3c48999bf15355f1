"""From every file's findings to the residents, the strangers and what there is to tell the user."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from doorface.vision.model.events import Person
from doorface.vision.model.manifold import unit
from doorface.vision.model.resident import Resident
from doorface.vision.model.thresholds import Thresholds
from doorface_trainer.enrol.alike import AlikePair, too_alike
from doorface_trainer.enrol.findings import ExtractedView, Findings
from doorface_trainer.enrol.people import PersonFolder, is_photo
from doorface_trainer.enrol.poses import missing_directions, name_directions
from doorface_trainer.enrol.resident import fit_resident
from doorface_trainer.enrol.selection import advice, select
from doorface_trainer.enrol.strangers import Strangers, fit_strangers
from doorface_trainer.enrol.subject import Selection
from doorface_trainer.enrol.verdicts import FileVerdict, person_verdicts, stranger_verdicts


@dataclass(frozen=True, eq=False)
class Enrolment:
    """What became of one person's folder."""

    selection: Selection
    resident: Resident | None
    """None where there is a `problem`."""
    verdicts: list[FileVerdict]
    """One for each file: whether it was used, and why not."""

    @property
    def person(self) -> Person:
        return self.selection.folder.person

    @property
    def folder(self) -> Path:
        return self.selection.folder.path

    @property
    def problem(self) -> str | None:
        """Why this person cannot be enrolled."""
        return self.selection.problem

    @property
    def unread_videos(self) -> list[str]:
        """Why each of their ordinary videos that failed could not be read."""
        findings = (self.selection.findings[file] for file in self.selection.folder.files if not is_photo(file))
        return [found.failure for found in findings if found.failure]

    @property
    def problems(self) -> list[str]:
        """What the owner must put right: why the person is left out or, if they are not, why a file is."""
        if self.problem:
            return [self.problem]
        if not self.selection.choices:
            return self.unread_videos
        name, file = self.person.name, self.selection.choices[1][0].file
        doubt = f"{file} shows another face than the doors have for {name}, and is left out; {advice(name)}"
        return [*self.unread_videos, doubt]

    @property
    def weakness(self) -> str | None:
        """A warning, if every enrolled view is small or dark."""
        causes = {view.weakness for view in self.views}
        if not causes or None in causes or self.selection.folder.recovered:
            return None
        return (
            f"the face is {' or '.join(sorted(filter(None, causes)))} in every picture of {self.person.name},"
            " so the doors may miss them more often; add a closer one in good light"
        )

    @cached_property
    def picture(self) -> bytes:
        """A JPEG of the face or, with a problem, of the likeliest one. Empty if no file shows a face."""
        selection = self.selection
        for faces in (selection.subject, selection.confirmed, selection.appearances if self.problem else []):
            if shown := [face for face in faces if face.views[0].picture]:
                return max(shown, key=lambda face: face.prominence).picture
        return b""

    @cached_property
    def views(self) -> list[ExtractedView]:
        """The enrolled views of the ordinary videos and photos."""
        recovered = self.selection.folder.recovered
        return [view for each in self.selection.subject if each.file != recovered for view in each.views]

    @cached_property
    def directions(self) -> list[str]:
        """The way that each of `views` faces. Empty in a profile that has no landmarks."""
        poses = [view.pose for view in self.views if view.pose]
        return name_directions(poses) if len(poses) == len(self.views) else []

    @property
    def missing_poses(self) -> list[str] | None:
        """Those of front, left, right, up and down that no picture shows, or None where that is not known."""
        return missing_directions(self.directions) if self.directions and not self.selection.folder.recovered else None


@dataclass(frozen=True, eq=False)
class Outcome:
    enrolments: list[Enrolment]
    strangers: Strangers
    stranger_verdicts: list[FileVerdict]
    alike: list[AlikePair]
    stranger_problems: list[str] = field(default_factory=list)
    loose_files: Sequence[Path] = ()
    """Videos and photos that were left out for lying in nobody's folder."""

    @property
    def residents(self) -> list[Resident]:
        return [each.resident for each in self.enrolments if each.resident]

    @property
    def problems(self) -> list[str]:
        """Any of them stops `build`. A site leaves that file or person out, and sends the rest."""
        return [problem for each in self.enrolments for problem in each.problems] + self.stranger_problems


def enrol_household(
    folders: Sequence[PersonFolder],
    findings: Mapping[Path, Findings],
    thresholds: Thresholds,
    stranger_files: Sequence[Path] = (),
    other_stranger_files: Sequence[Path] = (),
    anchors: Mapping[str, Resident] | None = None,
) -> Outcome:
    """`anchors` are the faces that the doors already have, by id."""
    of_strangers = {file: findings[file] for file in stranger_files}
    problems = [found.failure for file, found in of_strangers.items() if found.failure and not is_photo(file)]
    marked = [face for found in of_strangers.values() for face in found.appearances]
    poses = {key: unit(each.manifold.means) for key, each in (anchors or {}).items()}
    choice = select(folders, findings, marked, thresholds, poses)
    enrolments = [
        Enrolment(each, fit_resident(each, thresholds) if each.subject else None, person_verdicts(each))
        for each in choice.selections
    ]
    residents = [each.resident for each in enrolments if each.resident]
    alike = too_alike(residents, {each.folder.person: each.subject for each in choice.selections}, thresholds)
    if not residents:
        return Outcome(enrolments, Strangers(np.empty(0), set(), {}), [], alike, problems)
    mistaken = choice.residents_among_marked
    strangers = fit_strangers([face for face in marked if face not in mistaken], residents, thresholds)
    verdicts = stranger_verdicts(of_strangers, other_stranger_files, strangers, mistaken)
    return Outcome(enrolments, strangers, verdicts, alike, problems)
