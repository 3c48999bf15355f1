"""What a profile hands to the pipeline: a part for each stage, and thresholds."""

import math
from dataclasses import dataclass, field, replace
from typing import Protocol

from doorface.aam.mahalanobis import Population
from doorface.arrays import Floats, Image
from doorface.detect.overlap import suppress_overlaps
from doorface.geometry import Box, Face, bounds
from doorface.recognize.view import View, ViewLimits
from doorface.shortcuts import Shortcuts
from doorface.track.randomised import RandomisedSearch

# Between strangers, each such step about halves the chance of a false match.
RISE_PER_DOUBLING = 0.02
SMALL_HOUSEHOLD = 4


class Detector(Protocol):
    def scan(self, image: Image, region: Box, min_face_px: float) -> list[Face]:
        """Candidates anywhere in the region."""

    def confirm(self, image: Image, guess: Face) -> Face | None:
        """A close look at one place, size and roll."""


def find_faces(detector: Detector, image: Image, min_face_px: float) -> list[Face]:
    """Every face in a still picture, most confident first."""
    candidates = detector.scan(image, bounds(image), min_face_px)
    return suppress_overlaps(filter(None, (detector.confirm(image, face) for face in candidates)))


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
    telling: ViewLimits
    """The same, where the view is far from every resident: a turned head costs a resident only so much."""
    enrolled: ViewLimits
    """What it must meet to enter a manifold. Poor views of different people resemble each other."""
    match_score: float
    """Views above it count for a name, and views below it against."""
    decisive_lead: float
    """A view counts no more for being further than this from `match_score`, so one view never names anyone."""
    rival_margin: float
    """The lead over the next resident without which a view counts against both."""
    stranger_score: float
    plain_stranger_score: float
    """Below it, a view is so far from everybody that fewer of them, further apart, make a stranger."""
    same_person_likeness: float
    """The cosine between two groups of views above which enrolment takes them for one person."""
    other_person_likeness: float
    """The cosine with a track's earlier views below which a view shows someone else."""
    mahalanobis_share: float = 0.0
    """The part of a score that comes from the AAM's parameters. The rest comes from the manifold."""

    def raised(self, doublings: float) -> "Thresholds":
        """For a stranger who has had this many doublings of the usual number of chances."""
        return replace(self, match_score=self.match_score + RISE_PER_DOUBLING * doublings)

    def for_household(self, residents: int) -> "Thresholds":
        """Every resident is another chance to resemble somebody."""
        return self.raised(math.log2(max(1, residents / SMALL_HOUSEHOLD)))


@dataclass(frozen=True)
class Profile:
    detector: Detector
    aligner: Aligner
    extractor: FeatureExtractor
    thresholds: Thresholds
    search: RandomisedSearch | None = None
    """Finds where a track has gone, before the detector's close look. Without it, the prediction serves."""
    shortcuts: Shortcuts = field(default_factory=Shortcuts)
    search_interval_s: float = 0.2
    authenticates: bool = False
    """Whether its names are sure enough to earn `authenticated`, given a turn of the head."""
    strangers: Floats | None = None
    """(n, features): faces that the household has marked as nobody's. A resident must beat each of them."""
    population: Population | None = None
    """With it, residents are also scored by the Mahalanobis distance of the AAM's parameters."""
