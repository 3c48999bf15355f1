"""From every file's findings to the residents, the strangers and what there is to tell the user."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from doorface.vision.model.resident import Resident
from doorface.vision.model.thresholds import Thresholds
from doorface_trainer.enrol.alike import AlikePair, too_alike
from doorface_trainer.enrol.extraction import Findings
from doorface_trainer.enrol.manifold import fit_resident
from doorface_trainer.enrol.people import PersonFolder
from doorface_trainer.enrol.selection import Selection, select
from doorface_trainer.enrol.strangers import Strangers, fit_strangers
from doorface_trainer.enrol.verdicts import FileVerdict, person_verdicts, stranger_verdicts


@dataclass(frozen=True, eq=False)
class Enrolment:
    selection: Selection
    resident: Resident | None
    """None where the selection has a problem."""
    verdicts: list[FileVerdict]


@dataclass(frozen=True, eq=False)
class Outcome:
    enrolments: list[Enrolment]
    strangers: Strangers
    stranger_verdicts: list[FileVerdict]
    alike: list[AlikePair]

    @property
    def residents(self) -> list[Resident]:
        return [each.resident for each in self.enrolments if each.resident]

    @property
    def problems(self) -> list[str]:
        return [each.selection.problem for each in self.enrolments if each.selection.problem]


def enrol_household(
    folders: Sequence[PersonFolder],
    findings: Mapping[Path, Findings],
    thresholds: Thresholds,
    stranger_files: Sequence[Path] = (),
    other_stranger_files: Sequence[Path] = (),
) -> Outcome:
    of_strangers = {file: findings[file] for file in stranger_files}
    marked = [face for found in of_strangers.values() for face in found.appearances]
    choice = select(folders, findings, marked, thresholds)
    enrolments = [
        Enrolment(each, fit_resident(each.folder.person, each.subject) if each.subject else None, person_verdicts(each))
        for each in choice.selections
    ]
    residents = [each.resident for each in enrolments if each.resident]
    alike = too_alike(residents, {each.folder.person: each.subject for each in choice.selections}, thresholds)
    if not residents:
        return Outcome(enrolments, Strangers(np.empty(0), set(), {}), [], alike)
    mistaken = choice.residents_among_marked
    strangers = fit_strangers([face for face in marked if face not in mistaken], residents, thresholds)
    return Outcome(
        enrolments, strangers, stranger_verdicts(of_strangers, other_stranger_files, strangers, mistaken), alike
    )
