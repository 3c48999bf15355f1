"""Gupta's randomised search for a face's place and roll: Algorithm 2 for anyone, Algorithm 3 for a named resident."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doorface.vision.classic.pose_score import PoseScore
from doorface.vision.classic.template import Template
from doorface.vision.classic.viola_jones import ViolaJones
from doorface.vision.classic.weber import crop_features
from doorface.vision.model.arrays import Floats, Image, check_width
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face
from doorface.vision.model.manifold import Manifold, Subspaces, likeness
from doorface.vision.model.profile import Tracked
from doorface.vision.model.resident import Resident

BOXES = 20
# Σ of (3.1): x, y and size in face sizes, roll in degrees.
SIGMA = np.array([0.08, 0.08, 0.05, 9.0])
MAX_ROLL_DEG = 70
# Some crop is always the nearest to a manifold; below this it is not the resident.
MIN_CROP_LIKENESS = 0.45


@dataclass(frozen=True)
class RandomisedSearch:
    cascade: ViolaJones
    pose_score: PoseScore
    template_matching: bool = True

    def propose(self, image: Image, track: Tracked) -> Face | None:
        """The best measurement of the track in this frame, with confidence 0 if the detector did not make it.

        Departure: a box in which the detector finds the face always beats one in which it does not.
        """
        boxes = _random_boxes(track)
        measured = list(filter(None, (self.cascade.confirm(image, box) for box in boxes)))
        if crops := track.resident and _crops_of(track.resident):
            candidates = measured or boxes
            scores = _crop_likeness(image, [track.corrected_by(each) for each in candidates], crops)
            return candidates[scores.argmax()] if measured or scores.max() >= MIN_CROP_LIKENESS else None
        if not measured and self.template_matching:
            template = Template(*track.last_look)
            measured = list(filter(None, (template.match(image, box) for box in boxes)))
        if not measured:
            return None
        return measured[self.pose_score(image, [track.corrected_by(each) for each in measured]).argmax()]

    def check(self, image: Image, face: Face, residents: Sequence[Resident]) -> None:
        for resident in residents:
            if crops := _crops_of(resident):
                check_width(f"{resident.person.name}'s crops", crops.means, crop_features(image, face))
        self.pose_score(image, [face])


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
            max(-MAX_ROLL_DEG, min(MAX_ROLL_DEG, face.roll_deg + yaw_deg)),
            0.0,
        )
        for dx, dy, growth, yaw_deg in draws.tolist()
    ]


def _crop_likeness(image: Image, faces: Sequence[Face], crops: Manifold) -> Floats:
    features = np.array([crop_features(image, face) for face in faces])
    return likeness(Subspaces(crops.means, crops.bases, crops.reaches).distances(features).min(axis=1))
