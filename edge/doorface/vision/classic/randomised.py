"""Gupta's randomised search for a face's place and roll: Algorithm 2 for anyone, Algorithm 3 for a named resident."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doorface.vision.classic.pose_score import PoseScore
from doorface.vision.classic.template import Template
from doorface.vision.classic.viola_jones import ViolaJones
from doorface.vision.classic.weber import crop_features
from doorface.vision.model.arrays import Image, check_width
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face
from doorface.vision.model.manifold import Manifold, Subspaces, likeness
from doorface.vision.model.profile import Tracked
from doorface.vision.model.resident import Resident
from doorface.vision.track.mean_shift import MeanShift

BOXES = 20
# Σ of (3.1): x, y and size in face sizes, roll in degrees.
SIGMA = np.array([0.08, 0.08, 0.05, 9.0])
MAX_ROLL_DEG = 70
# Some crop is always the nearest to a manifold; below this it shows no face. Above it, it may be anyone's.
MIN_CROP_LIKENESS = 0.45
# The Bhattacharyya coefficient below which the mean shift has not found the face.
MIN_COLOUR_COEFFICIENT = 0.6


@dataclass(frozen=True)
class RandomisedSearch:
    cascade: ViolaJones
    pose_score: PoseScore
    template_matching: bool = True
    colour_fallback: bool = False
    """Whether Kumar's mean shift carries a face that the search has lost.

    A head that turns to its profile defeats the detector, the template and the manifold at once. Without this,
    whether its track survives depends on which frames happen to be searched.
    """

    def propose(self, image: Image, track: Tracked) -> Face | None:
        """The best measurement of the track in this frame, with confidence 0 if the detector did not make it.

        Departure: a box in which the detector finds the face always beats one in which it does not.
        """
        boxes = _random_boxes(track)
        detections = list(filter(None, (self.cascade.confirm(image, box) for box in boxes)))
        if crops := track.resident and _crops_of(track.resident):
            best = _nearest_to_manifold(image, track, detections, boxes, crops)
        else:
            best = self._most_upright(image, track, detections, boxes)
        return best or (_by_colour(image, track) if self.colour_fallback else None)

    def check(self, image: Image, face: Face, residents: Sequence[Resident]) -> None:
        for resident in residents:
            if crops := _crops_of(resident):
                check_width(f"{resident.person.name}'s crops", crops.means, crop_features(image, face))
        self.pose_score(image, [face])

    def _most_upright(self, image: Image, track: Tracked, detections: list[Face], boxes: list[Face]) -> Face | None:
        """Algorithm 2, from line 8."""
        measured = detections
        if not measured and self.template_matching:
            template = Template(*track.last_look)
            measured = list(filter(None, (template.match(image, box) for box in boxes)))
        if not measured:
            return None
        return measured[self.pose_score(image, [track.corrected_by(each) for each in measured]).argmax()]


def _nearest_to_manifold(
    image: Image, track: Tracked, detections: list[Face], boxes: list[Face], crops: Manifold
) -> Face | None:
    """Algorithm 3, from line 8."""
    measured = detections or boxes
    features = np.array([crop_features(image, track.corrected_by(each)) for each in measured])
    scores = likeness(Subspaces(crops.means, crops.bases, crops.reaches).distances(features).min(axis=1))
    return measured[scores.argmax()] if detections or scores.max() >= MIN_CROP_LIKENESS else None


def _by_colour(image: Image, track: Tracked) -> Face | None:
    earlier, face = track.last_look
    box, coefficient = MeanShift(earlier, face.box).locate(image, track.face.box)
    return Face(box, track.face.roll_deg, 0.0) if coefficient >= MIN_COLOUR_COEFFICIENT else None


def _crops_of(resident: Resident) -> Manifold | None:
    """The manifold over Weber-faces of the resident's unaligned boxes."""
    return Manifold(**resident.extras["crops"]) if "crops" in resident.extras else None


def _random_boxes(track: Tracked) -> list[Face]:
    # Seeded by the track's own history, so that a replay repeats exactly.
    draws = np.random.default_rng([track.number, track.frames]).normal(0, SIGMA, (BOXES, 4))
    face = track.face
    (x, y), size = face.box.centre, face.box.size
    return [
        Face(
            Box.around(x + dx * size, y + dy * size, size, size).scaled(1 + growth),
            max(-MAX_ROLL_DEG, min(MAX_ROLL_DEG, face.roll_deg + roll_deg)),
            0.0,
        )
        for dx, dy, growth, roll_deg in draws.tolist()
    ]
