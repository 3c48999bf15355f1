"""How far the nose has moved between two views, beyond what any flat or smoothly bent sheet could do.

One view is warped onto the other, pixel by pixel (Lucas-Kanade, with a parametric flow). The flow is a quadratic
polynomial, which covers a tilted or curled photo, plus one bump in the shape of a nose, which only depth explains.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats
from doorface.vision.model.geometry import grey_of, similarity_transform, transform_points
from doorface.vision.model.view import VIEW_PX, View
from doorface.vision.recognize.five_point import TEMPLATE

# Lengths are in a view's pixels. The region is a disc from the brows to the lips.
REGION_CENTRE_Y, REGION_RADIUS = 66, 33
NOSE_SIGMA_PX = (8.0, 11.0)
NOSE_ABOVE_TIP_PX = 3.0
COARSE_BLUR_PX, FINE_BLUR_PX = 3.5, 1.4
# A small face was enlarged into its view, and is blurred by this many of the camera's own pixels.
CAMERA_BLUR_PX = 0.6
LIGHT_WINDOW_PX = (17, 17)
COARSE_STEPS, FINE_STEPS = 2, 4
DAMPING = 1e-4

_EYE_DISTANCE_PX = float(TEMPLATE[1, 0] - TEMPLATE[0, 0])
_EYES_AND_MOUTH = [0, 1, 3, 4]
# After the blur, every other pixel tells all.
_GRID = np.mgrid[:VIEW_PX:2, :VIEW_PX:2][::-1].reshape(2, -1).T
_DISC = _GRID[np.linalg.norm(_GRID - VIEW_PX // 2, axis=1) <= REGION_RADIUS] - VIEW_PX // 2
_X, _Y = (_DISC.T / REGION_RADIUS).astype(np.float32)
_SHEET = np.array([_X**0, _X, _Y, _X * _X, _X * _Y, _Y * _Y])
_TIGHT_BENDS = np.array([_X**3, _Y**3, _X**4, _Y**4])
_LINEAR_PART = np.linalg.pinv(_DISC)


@dataclass(frozen=True, eq=False)
class Parallax:
    shift: Floats
    """(2,): the nose's own movement, in eye distances."""
    mismatch: float
    """What the warp leaves unexplained: 0 for a perfect fit, 1 for unrelated pictures."""
    nose_mismatch: float
    """The same, for the nose alone."""
    depth_share: float
    """The share of the best sheet's mismatch that the nose's movement explains."""
    stretch: float
    """The most that the face is squeezed or sheared, against 1 for none. A turned photo is; a head hardly is."""
    landmark_shift: Floats
    """(2,): the nose's movement by the detector's landmarks. They are easily fooled, but in other ways."""

    @property
    def length(self) -> float:
        return math.hypot(*self.shift)

    def reversed(self) -> "Parallax":
        return replace(self, shift=-self.shift, landmark_shift=-self.landmark_shift)


class Patch:
    """The middle of a view, made ready for comparing."""

    def __init__(self, view: View) -> None:
        assert view.face.landmarks is not None, "liveness needs a detector that gives landmarks"
        to_view = similarity_transform(view.face.landmarks, TEMPLATE)
        landmarks = transform_points(to_view, view.face.landmarks)
        self._corners = landmarks[_EYES_AND_MOUTH]
        centre_x = np.clip(self._corners[:, 0].mean(), REGION_RADIUS + 2, VIEW_PX - REGION_RADIUS - 3)
        places = _DISC + np.array([round(centre_x), REGION_CENTRE_Y])
        to_weights = np.linalg.pinv(_homogeneous(self._corners))
        self._corner_weights = _homogeneous(places) @ to_weights
        self._nose = (_homogeneous(landmarks[2:3]) @ to_weights @ TEMPLATE[_EYES_AND_MOUTH])[0]
        self._tip_x = landmarks[2, 0]

        grey = grey_of(view.pixels).astype(np.float32)
        light = cv2.blur(cv2.blur(grey, LIGHT_WINDOW_PX), LIGHT_WINDOW_PX) + 4
        fine_blur_px = max(FINE_BLUR_PX, CAMERA_BLUR_PX * math.hypot(*to_view[0, :2]))
        nose = np.exp(-(((places - landmarks[2] + [0, NOSE_ABOVE_TIP_PX]) / NOSE_SIGMA_PX) ** 2).sum(axis=1) / 2)
        self._coarse = _Level(cv2.GaussianBlur(grey, (0, 0), COARSE_BLUR_PX) / light, places, _SHEET)
        self._fine_parts = texture, _, _ = cv2.GaussianBlur(grey, (0, 0), fine_blur_px) / light, places, nose
        self._fine = _Level(texture, places, np.vstack([_SHEET, nose]))

    @cached_property
    def _tightly_bent(self) -> "_Level":
        texture, places, nose = self._fine_parts
        # A photo that is folded down the nose moves all along the crease. A real nose ends above the lip.
        crease = np.exp(-(((places[:, 0] - self._tip_x) / NOSE_SIGMA_PX[0]) ** 2) / 2)
        return _Level(texture, places, np.vstack([_SHEET, _TIGHT_BENDS, crease, nose]))

    def since(self, earlier: "Patch", tight_bends: bool = False) -> Parallax:
        """With `tight_bends` the sheet may also be creased or rolled, which leaves a noisier measure of the nose."""
        fine = self._tightly_bent if tight_bends else self._fine
        places = (self._corner_weights @ earlier._corners).T.astype(np.float32)
        # The sheet is fitted first, so that the bump cannot take up a mere error of the landmarks.
        places = self._coarse.fit(earlier._coarse, places, COARSE_STEPS)[0]
        places, bump, error = fine.fit(earlier._fine, places, FINE_STEPS)
        mismatch = float(error @ error) / 2
        explained = float(bump @ fine.last_term_precision @ bump) / 2
        (a, b), (c, d) = (_LINEAR_PART @ places.T).tolist()
        similar, shear = math.hypot(a + d, b - c), math.hypot(a - d, b + c)
        stretch = (similar + shear) / max(similar - shear, 1e-6)
        return Parallax(
            -bump / _EYE_DISTANCE_PX,
            mismatch,
            fine.mismatch_under_last_term(error),
            explained / (explained + mismatch + 1e-9),
            stretch,
            (self._nose - earlier._nose) / _EYE_DISTANCE_PX,
        )


class _Level:
    """A texture with the light divided out, and the Gauss-Newton step for a flow of the given (terms, places)."""

    def __init__(self, texture: Floats, places: Floats, terms: Floats) -> None:
        self._texture, self._terms = texture, terms.astype(np.float32)
        x, y = places.T
        (above_left, above, above_right), (left, here, right), (below_left, below, below_right) = (
            [texture[y + down, x + across] for across in (-1, 0, 1)] for down in (-1, 0, 1)
        )
        values = here - here.mean()
        # Changes of focus, motion blur and contrast are fitted too, or they would pass for movement.
        blur = [left + right - 2 * here, above + below - 2 * here, above_left + below_right - above_right - below_left]
        slopes = [self._terms * (right - left) / 2, self._terms * (below - above) / 2]
        jacobian = np.vstack([*slopes, *blur, _SHEET[:3] * values / 5])
        norm = np.linalg.norm(values) + np.float32(1e-6)
        self._values, self._jacobian = values / norm, (jacobian - jacobian.mean(axis=1, keepdims=True)) / norm
        gram = (self._jacobian @ self._jacobian.T).astype(float)
        covariance = np.linalg.inv(gram + (DAMPING * np.trace(gram) / len(gram) + 1e-9) * np.eye(len(gram)))
        self._solver = covariance.astype(np.float32) @ self._jacobian
        last = [len(terms) - 1, 2 * len(terms) - 1]
        self.last_term_precision = np.linalg.inv(covariance[np.ix_(last, last)])

    def fit(self, other: "_Level", places: Floats, steps: int) -> tuple[Floats, Floats, Floats]:
        """Refines the (2, n) places in `other`. Returns them, the last term's (2,) flow, and the (n,) error."""
        last_term = np.zeros(2)
        for _ in range(steps):
            warped = cv2.remap(other._texture, places[:1], places[1:], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)[0]
            warped -= warped.mean()
            error = self._values - warped / (math.sqrt(warped @ warped) + 1e-6)
            step = self._solver @ error
            flow = step[: 2 * len(self._terms)].reshape(2, -1)
            places, last_term = places + flow @ self._terms, last_term + flow[:, -1]
        return places, last_term, error - step @ self._jacobian

    def mismatch_under_last_term(self, error: Floats) -> float:
        weights = self._terms[-1]
        return float(weights @ error**2 / (weights @ self._values**2 + 1e-9)) / 2


def _homogeneous(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])
