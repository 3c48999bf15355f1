"""What a profile hands to the pipeline: a part for each stage, and thresholds."""

from dataclasses import dataclass
from typing import Protocol

from doorface.arrays import Floats, Image
from doorface.geometry import Box, Face
from doorface.recognize.view import View, ViewLimits


class Detector(Protocol):
    def scan(self, image: Image, region: Box, min_face_px: float) -> list[Face]:
        """Candidates anywhere in the region."""

    def confirm(self, image: Image, guess: Face) -> Face | None:
        """A close look at one place, size and roll."""


class Aligner(Protocol):
    def align(self, image: Image, face: Face) -> View: ...


class FeatureExtractor(Protocol):
    def extract(self, view: View) -> Floats:
        """A vector of unit length."""


@dataclass(frozen=True)
class Thresholds:
    """Scores run from about 0 for a stranger to 1 for an enrolled picture. `docs/recognition.md` has the rules."""

    new_track_confidence: float
    readable: ViewLimits
    """What a view must meet to count towards a name."""
    clear: ViewLimits
    """What it must meet to show that someone is not a resident."""
    enrolled: ViewLimits
    """What it must meet to enter a manifold. Poor views of different people resemble each other."""
    match_score: float
    """Views above it count for a name, and views below it against."""
    decisive_lead: float
    """A view counts no more for being further than this from `match_score`, so one view never names anyone."""
    rival_margin: float
    """The lead over the next resident without which a view counts against both."""
    stranger_score: float
    same_person_likeness: float
    """The cosine between two groups of views above which enrolment takes them for one person."""
    other_person_likeness: float
    """The cosine with a track's earlier views below which a view shows someone else."""


@dataclass(frozen=True)
class Profile:
    detector: Detector
    aligner: Aligner
    extractor: FeatureExtractor
    thresholds: Thresholds
