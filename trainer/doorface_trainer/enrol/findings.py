"""What enrolment keeps of the faces in a file."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from doorface.bundle.manifest import sha256
from doorface.vision.model.arrays import Floats
from doorface.vision.model.manifold import unit
from doorface.vision.model.resident import Resident
from doorface_trainer.enrol.poses import HeadPose


@dataclass(frozen=True, eq=False)
class ExtractedView:
    """A view's features, and what the report shows of it."""

    features: Floats
    time_s: float
    prominence: float
    """Higher for a large face near the middle of the picture."""
    pose: HeadPose | None = None
    picture: bytes = b""
    """A small JPEG of the face."""
    extras: Mapping[str, Floats] = field(default_factory=dict)
    """Vectors that only the papers' profiles use; see `classic.py`."""
    weakness: str | None = None
    """Why it gives a poor enrolment although it is usable: that it is small, or dark."""


@dataclass(frozen=True, eq=False)
class Appearance:
    """One face in a photo, or an unbroken run of views of one face in a video."""

    file: Path
    views: list[ExtractedView]

    @cached_property
    def features(self) -> Floats:
        return unit(np.mean([view.features for view in self.views], axis=0))

    @cached_property
    def prominence(self) -> float:
        return sum(view.prominence for view in self.views)

    @property
    def picture(self) -> bytes:
        """The picture of its most typical view."""
        return max(self.views, key=lambda view: float(view.features @ self.features)).picture

    @property
    def fingerprint(self) -> str:
        """Tells this face from the others in its folder, also after a file or the folder is renamed."""
        return sha256(self.picture)[:20]


@dataclass
class Findings:
    """All that was found in one file."""

    appearances: list[Appearance] = field(default_factory=list)
    flaws: Counter[str] = field(default_factory=Counter)
    """How many views were unusable, by the cause: "too dark", "blurred" and so on."""
    unusable_prominence: float = 0.0
    """The prominence of the most prominent face that gave no usable view."""
    picture: bytes = b""
    """The whole photo, or the video's first frame."""
    failure: str | None = None
    """Why the file could not be read."""
    recovered: Resident | None = None
    """The resident, if the file is one that was recovered from a bundle."""

    @property
    def main_face(self) -> Appearance | None:
        return max(self.appearances, key=lambda each: each.prominence, default=None)


def frames_of(appearances: Iterable[Appearance]) -> set[tuple[Path, float]]:
    """The frames in which they are seen, each as its file and time."""
    return {(each.file, view.time_s) for each in appearances for view in each.views}


def why_no_face(findings: Iterable[Findings]) -> str:
    """Why these files gave no usable face."""
    findings = list(findings)
    if flaws := sum((found.flaws for found in findings), Counter[str]()):
        return f"the face is {flaws.most_common(1)[0][0]}"
    return next((found.failure for found in findings if found.failure), "no face was found")
