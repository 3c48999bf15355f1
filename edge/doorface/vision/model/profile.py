"""What a profile hands to the pipeline: a part for each stage, and thresholds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face, bounds
from doorface.vision.model.overlap import suppress_overlaps
from doorface.vision.model.resident import Resident
from doorface.vision.model.shortcuts import Shortcuts
from doorface.vision.model.thresholds import Thresholds
from doorface.vision.model.view import View


class Detector(Protocol):
    def scan(self, image: Image, region: Box, min_face_px: float) -> list[Face]:
        """Finds candidate faces anywhere in the region."""

    def confirm(self, image: Image, guess: Face) -> Face | None:
        """Takes a close look at one place, size and roll, and gives the face there."""

    def glance(self, image: Image, guess: Face) -> Face | None:
        """As `confirm`, for a face that is only followed. It may be cheaper, and too coarse for reading the face."""
        return self.confirm(image, guess)


def find_faces(detector: Detector, image: Image, min_face_px: float) -> list[Face]:
    """Every face in a still picture, most confident first."""
    candidates = detector.scan(image, bounds(image), min_face_px)
    return suppress_overlaps(filter(None, (detector.confirm(image, face) for face in candidates)))


class Aligner(Protocol):
    def align(self, image: Image, face: Face) -> View: ...


class FeatureExtractor(Protocol):
    def extract(self, view: View) -> Floats:
        """A vector of unit length."""


class Scorer(Protocol):
    """Scores the views of one track, in order."""

    def scores(self, view: View, features: Floats, time_s: float) -> Floats:
        """One for each resident."""


class Matcher(Protocol):
    """Compares faces with one set of residents."""

    def scorer(self) -> Scorer: ...

    def stranger_score(self, features: Floats) -> float:
        """The score against the nearest face that was marked as a stranger's."""

    def check(self, view: View, features: Floats) -> None:
        """Raises ValueError if a resident's arrays do not fit the profile's models."""


MakeMatcher = Callable[[Sequence[Resident]], Matcher]
Models = Mapping[str, bytes]
"""A bundle's model files, by name."""


class Tracked(Protocol):
    """What a locator may know of a track."""

    number: int
    frames: int
    last_look: tuple[Image, Face]
    resident: Resident | None

    @property
    def face(self) -> Face: ...

    def corrected_by(self, face: Face) -> Face: ...


class Locator(Protocol):
    """Finds where a track has gone, before the detector's close look. By default, the prediction serves."""

    def propose(self, image: Image, track: Tracked) -> Face | None:
        return None

    def check(self, image: Image, face: Face, residents: Sequence[Resident]) -> None:
        """Raises if its models, or the residents' arrays that it reads, are damaged."""
        return


class Prediction(Locator):
    """Leaves each track where its Kalman filter expects it."""


@dataclass(frozen=True)
class Profile:
    detector: Detector
    aligner: Aligner
    extractor: FeatureExtractor
    matcher: MakeMatcher
    thresholds: Thresholds
    locator: Locator = field(default_factory=Prediction)
    liveness: bool = False
    """Whether it ever says `authenticated`. That needs a detector that gives landmarks."""
    shortcuts: Shortcuts = field(default_factory=Shortcuts)
    search_interval_s: float = 0.2
    pooling_s: float = 0.0
    """In a noisy picture, a track's features are averaged over about this long. 0 scores each view alone."""
