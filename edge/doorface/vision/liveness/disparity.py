"""Measures depth from two cameras' views of one instant, and compares it with the shape of a head.

`parallax` fits one fixed relief, which suits the small steps of a turn. Two cameras differ by enough to measure the
optical flow at every pixel, and that tells a head from a creased sheet far better, above all behind glasses.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.geometry import grey_of, similarity_transform, transform_points
from doorface.vision.model.view import VIEW_PX, View
from doorface.vision.recognize.five_point import TEMPLATE

# Lengths are in a view's pixels. The region is an ellipse from the brows to the chin.
REGION_CENTRE, REGION_RADII = (56, 68), (28, 34)
# A head's depth, in heights of the nose. It follows the median flow between MUCT's cameras, for half of its people.
DOME_RADII = (20.6, 57.0)
BUMPS = (
    # centre, sigmas, height
    ((56, 70), (8, 7), 1.0),  # the nose
    ((42, 54), (9, 7), -0.37),  # the eye sockets
    ((70, 54), (9, 7), -0.37),
    ((56, 92), (11, 14), 0.13),  # the mouth
)
CREASE_STEP_DEG, CREASE_SPACING_PX = 15, 5
# How far round the nose the region follows it, in a face that is turned.
NOSE_REACH_PX = 16

_EYE_DISTANCE_PX = float(TEMPLATE[1, 0] - TEMPLATE[0, 0])
_GRID = np.mgrid[:VIEW_PX:2, :VIEW_PX:2][::-1].reshape(2, -1).T
_PLACES = _GRID[np.linalg.norm((_GRID - REGION_CENTRE) / REGION_RADII, axis=1) <= 1]
# The flow is computed only here, which is the region and a margin.
_WINDOW = np.s_[22:VIEW_PX, 14:98]


@dataclass(frozen=True, eq=False)
class Disparity:
    shift: Floats
    """(2,): how far the nose moves against the face's plane, in eye distances."""
    share_beyond_creases: float
    """The share of that which remains if the sheet may be bent or creased, in the direction that explains most."""
    likeness: float
    """The correlation of what then remains with a head's depth."""
    share_beyond_a_cross: float
    """The share that remains if the sheet may have both upright and level creases."""

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.shift))


def texture_of(view: View) -> Image:
    """The view's fine detail in grey, with even contrast, so that two cameras' exposures make no difference."""
    light = np.log(cv2.GaussianBlur(grey_of(view.pixels).astype(np.float32), (0, 0), 0.9) + 8)
    detail = light - cv2.GaussianBlur(light, (0, 0), 4)
    contrast = np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 5) + 0.03**2)
    return np.asarray((128 + 50 * detail / contrast).clip(0, 255), np.uint8)


def disparity(view: View, texture: Image, other_texture: Image) -> Disparity:
    """From a view, with its texture, to another camera's. That camera may lie in any direction."""
    flow = _flow(texture[_WINDOW].copy(), other_texture[_WINDOW].copy())
    x, y = (_places_in(view) - [_WINDOW[1].start, _WINDOW[0].start]).T.astype(np.float32)
    sampled = cv2.remap(flow, x[np.newaxis], y[np.newaxis], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)[0]
    flat, creased, crossed = _sheets()
    shift = flat.head_in(sampled)
    depth = sampled @ shift / (shift @ shift + 1e-12)
    return Disparity(
        shift / _EYE_DISTANCE_PX,
        min(float(sheet.head_in(depth)) for sheet in creased),
        min(sheet.likeness(depth) for sheet in creased),
        float(crossed.head_in(depth)),
    )


def _flow(first: Image, second: Image) -> Floats:
    """Dense inverse search (Kroeger et al. 2016)."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    search.setFinestScale(0)
    search.setPatchSize(8)
    search.setPatchStride(4)
    return np.asarray(search.calc(first, second, None))  # type: ignore[call-overload]


def _places_in(view: View) -> Floats:
    assert view.face.landmarks is not None, "liveness needs a detector that gives landmarks"
    offsets = transform_points(similarity_transform(view.face.landmarks, TEMPLATE), view.face.landmarks) - TEMPLATE
    common = offsets[[0, 1, 3, 4]].mean(axis=0)
    return np.asarray(_PLACES + common + np.outer(_bump(TEMPLATE[2], NOSE_REACH_PX), offsets[2] - common))


class _Sheet:
    """The flows that a sheet can give, if it may be creased in these directions at this spacing."""

    def __init__(self, *angles_deg: int, spacing_px: int = CREASE_SPACING_PX) -> None:
        x, y = ((_PLACES - REGION_CENTRE) / REGION_RADII).T
        terms, knots = [x**0, x, y, x * y], np.arange(-40, 41, spacing_px)
        for angle in np.radians(angles_deg):
            across = (_PLACES - BUMPS[0][0]) @ [np.cos(angle), np.sin(angle)]
            terms += [(1 - np.abs(across - knot) / spacing_px).clip(0) for knot in knots]
        vectors, values, _ = np.linalg.svd(np.column_stack(terms), full_matrices=False)
        self._basis = vectors[:, values > 1e-4 * values[0]]
        dome = -(((_PLACES - REGION_CENTRE) / DOME_RADII) ** 2).sum(axis=1)
        self._head = self._unexplained(dome + sum(height * _bump(centre, sigmas) for centre, sigmas, height in BUMPS))

    def head_in(self, flow: Floats) -> Floats:
        """How many times a head's depth the flow holds beyond this sheet's, for each of its columns."""
        return np.asarray(self._head @ flow / (self._head @ self._head))

    def likeness(self, depth: Floats) -> float:
        rest = self._unexplained(depth)
        return float(rest @ self._head / (np.linalg.norm(rest) * np.linalg.norm(self._head) + 1e-9))

    def _unexplained(self, depth: Floats) -> Floats:
        return np.asarray(depth - self._basis @ (depth @ self._basis))


@cache
def _sheets() -> tuple[_Sheet, list[_Sheet], _Sheet]:
    """The flat one, one for each direction of creases, and one with both upright and level creases."""
    creased = [_Sheet(angle_deg) for angle_deg in range(0, 180, CREASE_STEP_DEG)]
    return _Sheet(), creased, _Sheet(0, 90, spacing_px=2 * CREASE_SPACING_PX)


def _bump(centre: tuple[int, int] | Floats, sigmas: tuple[int, int] | int) -> Floats:
    return np.asarray(np.exp(-(((_PLACES - centre) / sigmas) ** 2).sum(axis=1) / 2))
