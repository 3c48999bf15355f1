"""AAM search by learned regression (Kumar 3.4), started from a face estimate (3.6).

Departures: each of the first iterations has its own R, fitted to the errors that the one before leaves. Beside the
texture difference, R sees the patch's gradients, which carry over far better to unfamiliar light.
"""

from dataclasses import dataclass, fields, replace

import cv2
import numpy as np

from doorface.files.npz import from_npz
from doorface.vision.classic.aam.model import (
    FIVE_LANDMARKS,
    PATCH_PX,
    AppearanceModel,
    PiecewiseWarp,
    as_complex,
    as_pairs,
    pose_of,
)
from doorface.vision.classic.aam.segmentation import segment_face
from doorface.vision.classic.hog import hog
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.geometry import Face, grey_of, transform_points, upright_transform, warp
from doorface.vision.recognize.five_point import BOX_CENTRE, BOX_SIDE, TEMPLATE, face_from_landmarks

CLOSE_UP_FACE_PX = 64
CLOSE_UP_PX = 128
# Keeps a search that has lost the face from collapsing or running off.
MAX_SIMILARITY_STEP = 0.4
# The search has converged when an iteration takes less than this share off the squared texture difference.
MIN_IMPROVEMENT = 0.03
MAX_ITERATIONS = 10
# The region that is segmented, in sizes of the detection.
SEGMENTED_SIZES = 2.0


@dataclass(frozen=True, eq=False)
class Estimate:
    """The search's state: points = similarity · shape(parameters) + shift."""

    similarity: complex
    """Scale and rotation."""
    shift: complex
    parameters: Floats

    def moved(self, step: Floats) -> "Estimate":
        similarity = self.similarity * (1 + complex(*np.clip(step[:2], -MAX_SIMILARITY_STEP, MAX_SIMILARITY_STEP)))
        return Estimate(similarity, self.shift + self.similarity * complex(*step[2:4]), self.parameters + step[4:])

    def step_to(self, goal: "Estimate") -> Floats:
        pose = np.array([goal.similarity / self.similarity - 1, (goal.shift - self.shift) / self.similarity])
        return np.concatenate([as_pairs(pose).ravel(), goal.parameters - self.parameters])


@dataclass(frozen=True, eq=False)
class Fit:
    points: Floats
    """(POINTS, 2), in the frame's pixels."""
    parameters: Floats
    iterations: int

    @property
    def landmarks(self) -> Floats:
        return self.points[FIVE_LANDMARKS]


@dataclass(frozen=True, eq=False)
class AamSearch:
    model: AppearanceModel
    warp: PiecewiseWarp
    regressions: Floats
    """(iterations, observed values, 4 + combined modes): R of (16)."""
    until_converged: bool = True
    """Whether the last R is applied again until the texture difference stops falling."""
    segmented_start: bool = False
    """Whether to start from the segmentation of 3.6 instead of the detection's own box, which is the better start."""

    @classmethod
    def load(cls, content: bytes) -> "AamSearch":
        arrays = from_npz(content)
        model = AppearanceModel(**{field.name: arrays[field.name] for field in fields(AppearanceModel)})
        piecewise = PiecewiseWarp(**{field.name: arrays[field.name] for field in fields(PiecewiseWarp)})
        return cls(model, piecewise, arrays["regressions"])

    def fit(self, image: Image, face: Face) -> Fit:
        if self.segmented_start and (box := segment_face(image, face.box.scaled(SEGMENTED_SIZES))):
            face = replace(face, box=box)
        grey, matrix = close_up(image, face)
        estimate, iterations = self.start(), len(self.regressions)
        for regression in self.regressions:
            estimate = estimate.moved(self.observe(grey, estimate) @ regression)
        if self.until_converged:
            estimate, iterations = self._converge(grey, estimate)
        points = self.points(estimate)
        in_frame = transform_points(cv2.invertAffineTransform(matrix), as_pairs(points))
        return Fit(in_frame, self.describe(grey, points).parameters, iterations)

    def settle(self, image: Image, face: Face) -> Face:
        """The box and roll that the fitted points imply."""
        return face_from_landmarks(self.fit(image, face).landmarks)

    def start(self) -> Estimate:
        """The mean face, placed where a face lies in its close-up."""
        expected = as_complex((TEMPLATE - BOX_CENTRE) * CLOSE_UP_FACE_PX / BOX_SIDE + CLOSE_UP_PX / 2)
        own = self.model.mean_shape[FIVE_LANDMARKS]
        similarity = np.vdot(own - own.mean(), expected) / np.vdot(own - own.mean(), own)
        return Estimate(
            complex(similarity),
            complex(expected.mean() - similarity * own.mean()),
            np.zeros(len(self.model.combined_modes)),
        )

    def points(self, estimate: Estimate) -> Floats:
        return estimate.similarity * self.model.instance(estimate.parameters)[0] + estimate.shift

    def describe(self, grey: Image, points: Floats) -> Estimate:
        """The state that reproduces these points and the texture between them."""
        similarity, shift = pose_of(points, self.model.mean_shape)
        texture = self.model.texture(self.warp.sample(grey, points))
        return Estimate(similarity, shift, self.model.parameters((points - shift) / similarity, texture))

    def observe(self, grey: Image, estimate: Estimate) -> Floats:
        shape, texture = self.model.instance(estimate.parameters)
        patch = self.warp.sample(grey, estimate.similarity * shape + estimate.shift)
        difference = self.model.texture(patch) - texture  # (14)
        return np.concatenate([difference, hog(patch, PATCH_PX // 8), estimate.parameters, [1]], dtype=np.float32)

    def _converge(self, grey: Image, estimate: Estimate) -> tuple[Estimate, int]:
        """Gives the estimate with the least texture difference, and the number of iterations in all.

        Departure: the paper stops when the difference is small, but how small it can get depends on the face and the
        light. So the search stops when it no longer falls.
        """
        observed, iterations = self.observe(grey, estimate), len(self.regressions)
        while iterations < MAX_ITERATIONS:
            iterations += 1
            moved = estimate.moved(observed @ self.regressions[-1])
            before, after = self._error(observed), self._error(observed := self.observe(grey, moved))
            if after < before:
                estimate = moved
            if after >= (1 - MIN_IMPROVEMENT) * before:
                break
        return estimate, iterations

    def _error(self, observed: Floats) -> float:
        """The squared length of the texture difference (14), with which an observation begins."""
        difference = observed[: len(self.model.mean_texture)]
        return float(difference @ difference)


def close_up(image: Image, face: Face) -> tuple[Image, Floats]:
    """The face upright, grey and at the model's scale, with the transform that made it."""
    matrix = upright_transform(face, CLOSE_UP_FACE_PX, CLOSE_UP_PX)
    return grey_of(warp(image, matrix, CLOSE_UP_PX, cv2.BORDER_REPLICATE)), matrix
