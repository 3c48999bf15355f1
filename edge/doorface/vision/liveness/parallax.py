"""How far a face's relief has moved between two views, beyond what a flat or smoothly bent sheet could do.

One view is warped onto the other, pixel by pixel (Lucas-Kanade, with a parametric flow). The flow is a quadratic
polynomial, which covers a tilted or curled photo, plus one term in the shape of a face's relief, which only depth
explains. The two views may come from two moments or from two cameras.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats
from doorface.vision.model.geometry import grey_of, similarity_transform, transform_points
from doorface.vision.model.view import VIEW_PX, View
from doorface.vision.recognize.five_point import TEMPLATE

# Lengths are in a view's pixels. The region that is compared is a disc from the brows to the lips.
REGION_CENTRE_Y, REGION_RADIUS = 66, 33
# A face's relief, as Gaussian bumps. It follows the median optical flow between MUCT's cameras, less a quadratic.
RELIEF = (
    # landmark, offset from it, sigmas, height
    (2, (0, -2), (8, 7), 1.0),  # the tip of the nose
    (0, (7, 3), (7, 7), -0.55),  # the eye sockets
    (1, (-7, 3), (7, 7), -0.55),
    (0, (0, -12), (10, 5), 0.3),  # the brows
    (1, (0, -12), (10, 5), 0.3),
)
COARSE_BLUR_PX, FINE_BLUR_PX = 3.5, 1.9

_EYE_DISTANCE_PX = float(TEMPLATE[1, 0] - TEMPLATE[0, 0])
_EYES_AND_MOUTH = [0, 1, 3, 4]
# After the blur, every other pixel is enough.
_GRID = np.mgrid[:VIEW_PX:2, :VIEW_PX:2][::-1].reshape(2, -1).T
_DISC = _GRID[np.linalg.norm(_GRID - VIEW_PX // 2, axis=1) <= REGION_RADIUS] - VIEW_PX // 2
_X, _Y = (_DISC.T / REGION_RADIUS).astype(np.float32)
_SHEET = np.array([_X**0, _X, _Y, _X * _X, _X * _Y, _Y * _Y])
_LINEAR_PART = np.linalg.pinv(_DISC)


@dataclass(frozen=True, eq=False)
class Parallax:
    shift: Floats
    """(2,): how far the relief has moved, at the tip of the nose, in eye distances."""
    mismatch: float
    """What the warp leaves unexplained: 0 for a perfect fit, 1 for unrelated pictures."""
    nose_mismatch: float
    """The same, for the nose alone."""
    relief_share: float
    """The share of the best sheet's mismatch that the relief explains."""
    squeeze: float
    """The logarithm of how much more the face has shrunk in one direction than in the other."""
    landmark_shift: Floats
    """(2,): the nose's movement by the detector's landmarks."""

    @property
    def length(self) -> float:
        return math.hypot(*self.shift)


class Patch:
    """The middle of a view, made ready for comparing."""

    def __init__(self, view: View) -> None:
        assert view.face.landmarks is not None, "liveness needs a detector that gives landmarks"
        to_view = similarity_transform(view.face.landmarks, TEMPLATE)
        landmarks = transform_points(to_view, view.face.landmarks)
        self._corners, self._tip = landmarks[_EYES_AND_MOUTH], landmarks[2]
        centre_x = np.clip(self._corners[:, 0].mean(), REGION_RADIUS + 2, VIEW_PX - REGION_RADIUS - 3)
        self._places = places = _DISC + np.array([round(centre_x), REGION_CENTRE_Y])
        to_weights = np.linalg.pinv(_homogeneous(self._corners))
        self._corner_weights = _homogeneous(places) @ to_weights
        self._nose = (_homogeneous(landmarks[2:3]) @ to_weights @ TEMPLATE[_EYES_AND_MOUTH])[0]
        self._relief = sum(height * _bump(places, landmarks[at] + by, sigmas) for at, by, sigmas, height in RELIEF)
        self._nose_weights = _bump(places, self._tip, (8, 11))

        grey = grey_of(view.pixels).astype(np.float32)
        window = (REGION_RADIUS // 2 + 1,) * 2
        light = cv2.blur(cv2.blur(grey, window), window) + 4
        self._coarse = _Level(cv2.GaussianBlur(grey, (0, 0), COARSE_BLUR_PX) / light, places, _SHEET)
        texture = cv2.GaussianBlur(grey, (0, 0), FINE_BLUR_PX) / light
        self._fine = _Level(texture, places, np.vstack([_SHEET, self._relief]))

    @cached_property
    def _folded(self) -> "_Level":
        """For a sheet with any profile from left to right. A crease runs on where a nose ends."""
        columns = [_bump(self._places, self._tip + np.array([x, 0]), (7, math.inf)) for x in range(-22, 23, 11)]
        return _Level(self._fine.texture, self._places, np.vstack([_SHEET, *columns, self._relief]))

    @cached_property
    def _rolled(self) -> "_Level":
        """For a sheet with any profile from top to bottom."""
        rows = [_bump(self._places, np.array([0, y]), (math.inf, 7)) for y in range(36, 81, 11)]
        return _Level(self._fine.texture, self._places, np.vstack([_SHEET, *rows, self._relief]))

    def since(self, other: "Patch") -> Parallax:
        return self._since(other, self._fine)

    def beyond_folds(self, other: "Patch") -> Parallax:
        """`since`, less what upright creases explain. It is the noisier for that."""
        return self._since(other, self._folded)

    def beyond_rolls(self, other: "Patch") -> Parallax:
        """`since`, less what level creases explain, such as a top edge that is rolled back."""
        return self._since(other, self._rolled)

    def _since(self, other: "Patch", fine: "_Level") -> Parallax:
        places = (self._corner_weights @ other._corners).T.astype(np.float32)
        # The sheet is fitted first, so that the relief cannot take up a mere error of the landmarks.
        places = self._coarse.fit(other._coarse, places, steps=2)[0]
        places, flow, error = fine.fit(other._fine, places, steps=4)
        mismatch = float(error @ error) / 2
        explained = float(flow @ fine.last_term_precision @ flow) / 2
        (a, b), (c, d) = (_LINEAR_PART @ places.T).tolist()
        similar, shear = math.hypot(a + d, b - c), math.hypot(a - d, b + c)
        return Parallax(
            -flow / _EYE_DISTANCE_PX,
            mismatch,
            float(self._nose_weights @ error**2 / (self._nose_weights @ fine.values**2 + 1e-9)) / 2,
            explained / (explained + mismatch + 1e-9),
            math.log((similar + shear + 1e-6) / max(similar - shear, 1e-6)),
            (self._nose - other._nose) / _EYE_DISTANCE_PX,
        )


class _Level:
    """A texture with the light divided out, and the Gauss-Newton step for a flow of the given (terms, places)."""

    def __init__(self, texture: Floats, places: Floats, terms: Floats) -> None:
        self.texture, self._terms = texture, terms.astype(np.float32)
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
        self.values, self._jacobian = values / norm, (jacobian - jacobian.mean(axis=1, keepdims=True)) / norm
        gram = (self._jacobian @ self._jacobian.T).astype(float)
        damping = 1e-4 * np.trace(gram) / len(gram) + 1e-9
        covariance = np.linalg.inv(gram + damping * np.eye(len(gram)))
        self._solver = covariance.astype(np.float32) @ self._jacobian
        last = [len(terms) - 1, 2 * len(terms) - 1]
        self.last_term_precision = np.linalg.inv(covariance[np.ix_(last, last)])

    def fit(self, other: "_Level", places: Floats, steps: int) -> tuple[Floats, Floats, Floats]:
        """Refines the (2, n) places in `other`. Returns them, the last term's (2,) flow, and the (n,) error."""
        last_term = np.zeros(2)
        for _ in range(steps):
            warped = cv2.remap(other.texture, places[:1], places[1:], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)[0]
            warped -= warped.mean()
            error = self.values - warped / (math.sqrt(warped @ warped) + 1e-6)
            step = self._solver @ error
            flow = step[: 2 * len(self._terms)].reshape(2, -1)
            places, last_term = places + flow @ self._terms, last_term + flow[:, -1]
        return places, last_term, error - step @ self._jacobian


def _bump(places: Floats, centre: Floats, sigmas: tuple[float, float]) -> Floats:
    return np.asarray(np.exp(-(((places - centre) / sigmas) ** 2).sum(axis=1) / 2))


def _homogeneous(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])
