"""Enrols and scores sets of photos, reading each photo once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from doorface.vision.model.arrays import Floats
from doorface.vision.model.events import Person
from doorface.vision.model.profile import Profile
from doorface.vision.model.resident import Resident
from doorface.vision.recognize.gallery import Gallery
from doorface.vision.recognize.matcher import ManifoldMatcher
from doorface_trainer.enrol.extraction import extract
from doorface_trainer.enrol.findings import Findings
from doorface_trainer.enrol.outcome import Outcome, enrol_household
from doorface_trainer.enrol.people import PersonFolder
from measure.study import Study


def lfw_albums(study: Study, count: int) -> list[list[Path]]:
    """The first people who have five photos."""
    albums = (sorted(person.glob("*.jpg")) for person in sorted((study.data / "lfw").iterdir()))
    return [album for album in albums if len(album) == 5][:count]


@dataclass
class Albums:
    profile: Profile
    _findings: dict[Path, Findings] = field(default_factory=dict)

    def findings(self, file: Path) -> Findings:
        if file not in self._findings:
            self._findings[file] = extract(file, self.profile)
        return self._findings[file]

    def face(self, file: Path) -> Floats | None:
        """The features of the file's main face."""
        main = self.findings(file).main_face
        return main.features if main else None

    def enrol(
        self, people: Mapping[str, Sequence[Path]], marked: Sequence[Path] = (), confirmed: Sequence[Path] = ()
    ) -> Outcome:
        """`confirmed` are the first person's."""
        folders = [PersonFolder(Person(name, name), Path(name), list(files)) for name, files in people.items()]
        folders[0] = replace(folders[0], confirmed=confirmed)
        files = [*marked, *(file for folder in folders for file in folder.sources)]
        return enrol_household(folders, {file: self.findings(file) for file in files}, self.profile.thresholds, marked)

    def alone(self, files: Sequence[Path]) -> Resident | None:
        return self.enrol({"ann": files}).enrolments[0].resident

    def matches(self, outcome: Outcome, files: Sequence[Path]) -> list[bool]:
        """For each file with a face, whether that one view would count towards the first resident's name."""
        thresholds = self.profile.thresholds
        gallery = Gallery([outcome.residents[0].manifold], thresholds.calibration)
        marked = ManifoldMatcher(
            [], outcome.strangers.features if outcome.strangers.kept else None, thresholds.calibration
        )
        return [
            bool(
                gallery.score(face, gallery.prior, 0)[0][0]
                > np.maximum(thresholds.match_score, marked.stranger_score(face) + thresholds.rival_margin)
            )
            for face in map(self.face, files)
            if face is not None
        ]


_SHARED: dict[tuple[Path, str], Albums] = {}


def albums_of(study: Study, profile: str) -> Albums:
    """One for all the sections of a run."""
    return _SHARED.setdefault((study.data, profile), Albums(study.profile(profile)))


def count(cases: Sequence[bool]) -> str:
    return f"{sum(cases):,} of {len(cases):,}"
