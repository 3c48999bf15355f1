"""Follows a face's small movements in one camera, and tells whether two cameras see the same ones.

Nobody stands quite still. A photo before each lens shows depth as well as a head does, but the two do not move as one.
"""

import math
from collections import deque
from dataclasses import dataclass, replace

import cv2
import numpy as np

from doorface.vision.liveness.disparity import texture_of
from doorface.vision.liveness.look import Look
from doorface.vision.liveness.rules import DOUBT_S, MAX_LAG_S, Rule
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.geometry import similarity_transform, transform_points
from doorface.vision.recognize.five_point import TEMPLATE

# After a longer gap between two views, the movement in between is unknown.
MAX_GAP_S = 0.4
# Views are kept for this long, and the positions for `DOUBT_S`.
RECENT_S = MAX_LAG_S + 0.1
# In a view's pixels: the side of the patch round each point, and how far the points may stray from moving as one.
PATCH_PX, MAX_STRAY_PX = 25, 2.0
LAG_STEP_S = 0.01
# What adds to the mismatch: a difference of scale or roll between the cameras, each eye distance between them,
# and each second of lag that was not expected.
GAIN_COST, BASELINE_COST, LAG_COST = 0.3, 0.006, 0.6

_EYE_DISTANCE_PX = float(TEMPLATE[1, 0] - TEMPLATE[0, 0])
_POINTS = np.array([[x, y] for y in (48, 66, 86) for x in (41, 56, 71)], np.float32)
_CENTRE = _POINTS.mean(axis=0)


class Sway:
    """The latest unbroken run of one camera's views. Add them in order."""

    def __init__(self) -> None:
        self.recent: dict[Look, Image] = {}
        """The latest views, oldest first, each with its texture."""
        self._path: deque[tuple[float, complex, float]] = deque()

    @property
    def newest(self) -> Look | None:
        return next(reversed(self.recent), None)

    @property
    def since_s(self) -> float:
        return self._path[0][0] if self._path else math.inf

    @property
    def path(self) -> tuple[Floats, Floats, Floats]:
        """Times; positions as complex numbers, in eye distances; and the logarithms of the face's size."""
        times, positions, sizes = map(np.array, zip(*self._path, strict=True))
        return times, positions, sizes

    def add(self, look: Look) -> None:
        texture, last = texture_of(look.view), self.newest
        is_near = last and look.time_s - last.time_s <= MAX_GAP_S
        if last and is_near and (step := _step(last, self.recent[last], look, texture)):
            self._path.append((look.time_s, self._path[-1][1] + step[0], self._path[-1][2] + step[1]))
        else:
            self.recent, self._path = {}, deque([(look.time_s, 0j, 0.0)])
        self.recent = {each: kept for each, kept in self.recent.items() if each.time_s >= look.time_s - RECENT_S}
        self.recent[look] = texture
        while self._path[0][0] < look.time_s - DOUBT_S:
            self._path.popleft()


@dataclass(frozen=True)
class Agreement:
    span_s: float = 0
    """For how long both cameras have followed the face."""
    movement: float = 0
    """The root mean square of the face's distance from its mean place, in eye distances."""
    mismatch: float = 1
    """The share of that movement in which the cameras differ."""
    lag_s: float = 0
    """By how much the second camera's times are later than the first's."""


def agreement(first: Sway, second: Sway, expected_lag_s: float, strictness: float = 1) -> Agreement:
    """At the lag that fits best. Each lag is another chance of a match, so an unexpected one adds to the mismatch."""
    charged = (
        replace(fit, mismatch=math.hypot(fit.mismatch, LAG_COST * (fit.lag_s - expected_lag_s)))
        for fit in agreements(first, second, MAX_LAG_S, strictness)
    )
    return min(charged, key=lambda fit: fit.mismatch, default=Agreement())


def agreements(first: Sway, second: Sway, max_lag_s: float, strictness: float = 1) -> list[Agreement]:
    """One for each lag at which the two paths overlap for long enough."""
    path, other, steps = first.path, second.path, round(max_lag_s / LAG_STEP_S)
    return list(filter(None, (_fit(path, other, step * LAG_STEP_S, strictness) for step in range(-steps, steps + 1))))


def _fit(path: tuple[Floats, ...], other: tuple[Floats, ...], lag_s: float, strictness: float) -> Agreement | None:
    """A face that comes nearer moves apart in the two pictures, as it grows. Any other difference is a mismatch."""
    times = other[0] - lag_s
    is_shared = (path[0] >= times[0] - 1e-6) & (path[0] <= times[-1] + 1e-6)
    shared, positions, sizes = (each[is_shared] for each in path)
    if len(shared) < 2 or not Rule.WATCHED.allows((shared[-1] - shared[0]) / strictness):
        return None
    columns = np.column_stack([positions, sizes, np.interp(shared, times, other[1]) - positions])
    columns -= columns.mean(axis=0)
    norm = float(np.linalg.norm(columns[:, 0])) + 1e-9
    gram = columns.conj().T @ columns / norm**2
    explained = gram[2, :2] @ np.linalg.solve(gram[:2, :2] + np.diag([GAIN_COST, BASELINE_COST]) ** 2, gram[:2, 2])
    mismatch = math.sqrt(max(0, (gram[2, 2] - explained).real))
    return Agreement(float(shared[-1] - shared[0]), norm / math.sqrt(len(shared)), mismatch, lag_s)


def _step(earlier: Look, earlier_texture: Image, later: Look, later_texture: Image) -> tuple[complex, float] | None:
    """How far the face has moved, and the logarithm of how much it has grown. None if it did not move as one."""
    found, is_found, _ = cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
        earlier_texture, later_texture, _POINTS, None, winSize=(PATCH_PX, PATCH_PX), maxLevel=1
    )
    assert earlier.view.face.landmarks is not None and later.view.face.landmarks is not None
    to_frame = cv2.invertAffineTransform(similarity_transform(later.view.face.landmarks, TEMPLATE))
    moved = transform_points(
        similarity_transform(earlier.view.face.landmarks, TEMPLATE), transform_points(to_frame, found)
    )
    matrix = similarity_transform(_POINTS, moved)
    strays = np.linalg.norm(transform_points(matrix, _POINTS) - moved, axis=1)
    if not is_found.all() or np.median(strays) > MAX_STRAY_PX:
        return None
    return complex(*(moved.mean(axis=0) - _CENTRE)) / _EYE_DISTANCE_PX, math.log(math.hypot(*matrix[0, :2]))
