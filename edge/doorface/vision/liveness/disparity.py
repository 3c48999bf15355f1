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


@dataclass(frozen=True)
class Disparity:
    length: float
    """How far the nose stands out of the face's plane in the flow, in eye distances."""
    share_beyond_creases: float
    """The share of that which remains if the sheet may be bent or creased, in the direction that explains most."""
    likeness: float
    """The correlation of what then remains with a head's depth."""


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
    (_, head), *creased = _sheets()
    shift = head @ sampled / (head @ head)
    length = float(np.linalg.norm(shift)) + 1e-9
    depth = sampled @ shift / length**2
    share = min(float(depth @ rest / (rest @ rest)) for _, rest in creased)
    likeness = min(_cosine(depth - basis @ (depth @ basis), rest) for basis, rest in creased)
    return Disparity(length / _EYE_DISTANCE_PX, share, likeness)


def _flow(first: Image, second: Image) -> Floats:
    """Dense inverse search (Kroeger et al. 2016)."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    search.setFinestScale(0)
    search.setPatchSize(12)
    search.setPatchStride(5)
    return np.asarray(search.calc(first, second, None))  # type: ignore[call-overload]


def _places_in(view: View) -> Floats:
    assert view.face.landmarks is not None, "liveness needs a detector that gives landmarks"
    offsets = transform_points(similarity_transform(view.face.landmarks, TEMPLATE), view.face.landmarks) - TEMPLATE
    common = offsets[[0, 1, 3, 4]].mean(axis=0)
    return np.asarray(_PLACES + common + np.outer(_bump(TEMPLATE[2], NOSE_REACH_PX), offsets[2] - common))


@cache
def _sheets() -> list[tuple[Floats, Floats]]:
    """For a flat sheet, then for each direction of creases: a basis of its flows, and a head's depth less them."""
    offsets = _PLACES - REGION_CENTRE
    dome = -((offsets / DOME_RADII) ** 2).sum(axis=1)
    head = dome + sum(height * _bump(centre, sigmas) for centre, sigmas, height in BUMPS)
    x, y = (offsets / REGION_RADII).T
    plane = np.column_stack([x**0, x, y, x * y])
    knots = np.arange(-max(REGION_RADII) - 1, max(REGION_RADII) + CREASE_SPACING_PX, CREASE_SPACING_PX)
    models = [plane]
    for angle in np.radians(np.arange(0, 180, CREASE_STEP_DEG)):
        across = offsets @ [np.cos(angle), np.sin(angle)]
        models.append(np.column_stack([plane, (1 - np.abs(np.c_[across] - knots) / CREASE_SPACING_PX).clip(0)]))
    decomposed = (np.linalg.svd(model, full_matrices=False) for model in models)
    bases = [vectors[:, values > 1e-4 * values[0]] for vectors, values, _ in decomposed]
    return [(basis, head - basis @ (head @ basis)) for basis in bases]


def _bump(centre: tuple[int, int] | Floats, sigmas: tuple[int, int] | int) -> Floats:
    return np.asarray(np.exp(-(((_PLACES - centre) / sigmas) ** 2).sum(axis=1) / 2))


def _cosine(first: Floats, second: Floats) -> float:
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9))
