"""AAM search by learned regression (Kumar 3.4), started from a face estimate (3.6).

Departures: each iteration has its own R, fitted to the errors that the one before leaves. Beside the texture
difference, R sees the patch's gradients, which carry over far better to light that the model has not met.
"""

from dataclasses import dataclass, fields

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
from doorface.vision.classic.hog import hog
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.geometry import Face, grey_of, transform_points, upright_transform, warp
from doorface.vision.recognize.five_point import BOX_CENTRE, BOX_SIDE, TEMPLATE, face_from_landmarks

CLOSE_UP_FACE_PX = 64
CLOSE_UP_PX = 128
# Keeps a search that has lost the face from collapsing or running off.
MAX_TURN_STEP = 0.4


@dataclass(frozen=True, eq=False)
class Estimate:
    """The search's state: points = turn · shape(parameters) + shift."""

    turn: complex
    shift: complex
    parameters: Floats

    def moved(self, step: Floats) -> "Estimate":
        turn = self.turn * (1 + complex(*np.clip(step[:2], -MAX_TURN_STEP, MAX_TURN_STEP)))
        return Estimate(turn, self.shift + self.turn * complex(*step[2:4]), self.parameters + step[4:])

    def step_to(self, goal: "Estimate") -> Floats:
        pose = np.array([goal.turn / self.turn - 1, (goal.shift - self.shift) / self.turn])
        return np.concatenate([as_pairs(pose).ravel(), goal.parameters - self.parameters])


@dataclass(frozen=True, eq=False)
class Fit:
    points: Floats
    """(POINTS, 2), in the frame's pixels."""
    parameters: Floats

    @property
    def landmarks(self) -> Floats:
        return self.points[FIVE_LANDMARKS]


@dataclass(frozen=True, eq=False)
class AamSearch:
    model: AppearanceModel
    warp: PiecewiseWarp
    regressions: Floats
    """(iterations, observed values, 4 + combined modes): R of (16)."""

    @classmethod
    def load(cls, content: bytes) -> "AamSearch":
        arrays = from_npz(content)
        model = AppearanceModel(**{field.name: arrays[field.name] for field in fields(AppearanceModel)})
        piecewise = PiecewiseWarp(**{field.name: arrays[field.name] for field in fields(PiecewiseWarp)})
        return cls(model, piecewise, arrays["regressions"])

    def fit(self, image: Image, face: Face) -> Fit:
        grey, matrix = close_up(image, face)
        estimate = self.start()
        for regression in self.regressions:
            estimate = estimate.moved(self.observe(grey, estimate) @ regression)
        points = self.points(estimate)
        in_frame = transform_points(cv2.invertAffineTransform(matrix), as_pairs(points))
        return Fit(in_frame, self.describe(grey, points).parameters)

    def settle(self, image: Image, face: Face) -> Face:
        """The box and roll that the fitted points imply."""
        return face_from_landmarks(self.fit(image, face).landmarks)

    def start(self) -> Estimate:
        """The mean face, placed where a face lies in its close-up."""
        expected = as_complex((TEMPLATE - BOX_CENTRE) * CLOSE_UP_FACE_PX / BOX_SIDE + CLOSE_UP_PX / 2)
        own = self.model.mean_shape[FIVE_LANDMARKS]
        turn = np.vdot(own - own.mean(), expected) / np.vdot(own - own.mean(), own)
        return Estimate(
            complex(turn), complex(expected.mean() - turn * own.mean()), np.zeros(len(self.model.combined_modes))
        )

    def points(self, estimate: Estimate) -> Floats:
        return estimate.turn * self.model.instance(estimate.parameters)[0] + estimate.shift

    def describe(self, grey: Image, points: Floats) -> Estimate:
        """The state that reproduces these points and the texture between them."""
        turn, shift = pose_of(points, self.model.mean_shape)
        texture = self.model.texture(self.warp.sample(grey, points))
        return Estimate(turn, shift, self.model.parameters((points - shift) / turn, texture))

    def observe(self, grey: Image, estimate: Estimate) -> Floats:
        shape, texture = self.model.instance(estimate.parameters)
        patch = self.warp.sample(grey, estimate.turn * shape + estimate.shift)
        difference = self.model.texture(patch) - texture  # (14)
        return np.concatenate([difference, hog(patch, PATCH_PX // 8), estimate.parameters, [1]], dtype=np.float32)


def close_up(image: Image, face: Face) -> tuple[Image, Floats]:
    """The face upright, grey and at the model's scale, with the transform that made it."""
    matrix = upright_transform(face, CLOSE_UP_FACE_PX, CLOSE_UP_PX)
    return grey_of(warp(image, matrix, CLOSE_UP_PX, cv2.BORDER_REPLICATE)), matrix
