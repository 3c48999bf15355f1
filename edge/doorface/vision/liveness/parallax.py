"""How far the nose has moved between two views, beyond what any flat or smoothly bent sheet could do.

One view is warped onto the other, pixel by pixel (Lucas-Kanade, with a parametric flow). The flow is a quadratic
polynomial, which covers a tilted or curled photo, plus one bump in the shape of a nose, which only depth explains.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats
from doorface.vision.model.geometry import grey_of, similarity_transform, transform_points
from doorface.vision.model.view import VIEW_PX, View
from doorface.vision.recognize.five_point import TEMPLATE

PATCH_PX = 56
_SHRINK = PATCH_PX / VIEW_PX
_EYE_DISTANCE_PX = _SHRINK * (TEMPLATE[1, 0] - TEMPLATE[0, 0])
# An ellipse from the brows to the lips, in the patch's pixels.
REGION_CENTRE, REGION_RADII = (28.0, 33.0), (15.0, 15.0)
NOSE_SIGMA_PX = (4.0, 5.5)
NOSE_ABOVE_TIP_PX = 1.5
SHEET_DEGREE = 2
# Coarse to fine.
BLURS_PX = (2.2, 0.9)
LIGHT_SIGMA_PX = 5.0
STEPS = 4
DAMPING = 1e-3
_EYES_AND_MOUTH = [0, 1, 3, 4]

_GRID = np.mgrid[:PATCH_PX, :PATCH_PX][::-1].reshape(2, -1).T.astype(np.float32)


@dataclass(frozen=True, eq=False)
class Parallax:
    shift: Floats
    """(2,): the nose's own movement, in eye distances."""
    mismatch: float
    """What the warp leaves unexplained: 0 for a perfect fit, 1 for unrelated pictures."""
    sheet_mismatch: float
    """The same, for the best sheet."""
    stretch: float
    """The most that the best sheet is squeezed or sheared, against 1 for none. A turned photo is; a head hardly is."""


class Reference:
    """A view, made ready for comparing."""

    def __init__(self, view: View) -> None:
        self._landmarks = _landmarks(view)
        centre = np.array([self._landmarks[_EYES_AND_MOUTH, 0].mean(), REGION_CENTRE[1]])
        inside = (((_GRID - centre) / REGION_RADII) ** 2).sum(axis=1) <= 1
        self._places = _GRID[inside]
        x, y = ((self._places - centre) / REGION_RADII).T
        sheet = [x**i * y**j for i in range(SHEET_DEGREE + 1) for j in range(SHEET_DEGREE + 1 - i)]
        nose = self._landmarks[2] - [0, NOSE_ABOVE_TIP_PX]
        bump = np.exp(-(((self._places - nose) / NOSE_SIGMA_PX) ** 2).sum(axis=1) / 2)
        self._basis = np.column_stack([*sheet, bump]).astype(np.float32)
        self._levels = _levels(view)
        self._samples = [_sample(level, self._places) for level in self._levels]

    def compare(self, other: "Reference") -> Parallax:
        start = transform_points(_affine(self._landmarks, other._landmarks), self._places).astype(np.float32)
        coarse, fine = zip(self._samples, other._levels, strict=True)
        # The sheet has the first word, so that the bump cannot take up a mere error of the landmarks.
        sheet = self._basis[:, :-1]
        sheet_flow = _refine(*coarse, start, sheet, np.zeros((sheet.shape[1], 2), np.float32))[0]
        sheet_flow = _refine(*coarse, start, sheet, sheet_flow)[0]
        flow = _refine(*coarse, start, self._basis, np.pad(sheet_flow, [(0, 1), (0, 0)]))[0]
        flow, mismatch = _refine(*fine, start, self._basis, flow)
        sheet_flow, sheet_mismatch = _refine(*fine, start, sheet, sheet_flow)
        linear = np.linalg.lstsq(self._places - self._places.mean(axis=0), start + sheet @ sheet_flow, rcond=None)[0]
        return Parallax(flow[-1] / _EYE_DISTANCE_PX, mismatch, sheet_mismatch, float(np.linalg.cond(linear)))


def nose_place(view: View) -> Floats:
    """(2,): the nose's landmark in the affine frame of eyes and mouth, in eye distances. Cheap, but easily fooled."""
    landmarks = _landmarks(view)
    return np.asarray(transform_points(_affine(landmarks, TEMPLATE * _SHRINK), landmarks[2]) / _EYE_DISTANCE_PX)


def _affine(source: Floats, target: Floats) -> Floats:
    """The (2, 3) map between two faces' eyes and mouths."""
    rows = np.column_stack([source[_EYES_AND_MOUTH], np.ones(len(_EYES_AND_MOUTH))])
    return np.asarray(np.linalg.lstsq(rows, target[_EYES_AND_MOUTH], rcond=None)[0].T)


def _landmarks(view: View) -> Floats:
    """In the patch's pixels."""
    assert view.face.landmarks is not None, "liveness needs a detector that gives landmarks"
    return _SHRINK * transform_points(similarity_transform(view.face.landmarks, TEMPLATE), view.face.landmarks)


def _levels(view: View) -> list[Floats]:
    """Each is (PATCH_PX, PATCH_PX, 3): the texture with the light divided out, and its two gradients."""
    grey = cv2.resize(grey_of(view.pixels).astype(np.float32), (PATCH_PX, PATCH_PX), interpolation=cv2.INTER_AREA)
    light = cv2.GaussianBlur(grey, (0, 0), LIGHT_SIGMA_PX) + 4
    textures: list[Floats] = [cv2.GaussianBlur(grey, (0, 0), blur_px) / light for blur_px in BLURS_PX]
    return [
        cv2.merge([each, *(cv2.Sobel(each, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))])
        for each in textures
    ]


def _sample(level: Floats, places: Floats) -> Floats:
    """(places, 3), scaled so that the texture has zero mean and unit norm."""
    xs, ys = places.T[:, np.newaxis]
    values: Floats = cv2.remap(level, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
    values[:, 0] -= values[:, 0].mean()
    return np.asarray(values / (np.linalg.norm(values[:, 0]) + 1e-6))


def _refine(reference: Floats, level: Floats, start: Floats, basis: Floats, flow: Floats) -> tuple[Floats, float]:
    """Gauss-Newton steps on the (basis, 2) flow. Returns it with its mismatch."""
    for _ in range(STEPS):
        warped = _sample(level, start + basis @ flow)
        slopes = (warped[:, 1:] + reference[:, 1:]) / 2
        jacobian = (basis[:, :, np.newaxis] * slopes[:, np.newaxis]).reshape(len(basis), -1)
        gram = jacobian.T @ jacobian
        gram[np.diag_indices_from(gram)] += DAMPING * np.trace(gram) / len(gram) + 1e-9
        flow = flow + np.linalg.solve(gram, jacobian.T @ (reference[:, 0] - warped[:, 0])).reshape(-1, 2)
    return flow, float(1 - _sample(level, start + basis @ flow)[:, 0] @ reference[:, 0])
