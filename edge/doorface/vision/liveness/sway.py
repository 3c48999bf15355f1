"""Follows a face's small movements in one camera, and tells whether two cameras see the same ones.

Nobody stands quite still. A photo before each lens shows depth as well as a head does, but the two do not move as one.
"""

import cmath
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
# Another camera may have shown the same moment within this time, allowing for the time between frames.
NEAR_S = MAX_LAG_S + 0.1
# The side of the patch round each point, in a view's pixels, and how many eye distances the points may stray.
PATCH_PX, MAX_STRAY = 25, 0.06
LAG_STEP_S = 0.01
# The cameras may differ by a share of the face's shift, its zoom and its roll. These are what each share adds to the
# mismatch, and what a second of unexpected lag does.
SHARE_COSTS, LAG_COST = (0.3, 0.006, 0.04), 0.6

_POINTS = np.array([[x, y] for y in (48, 66, 86) for x in (41, 56, 71)], np.float32)


class Sway:
    """The latest unbroken run of one camera's views. Add them in order."""

    def __init__(self) -> None:
        self.recent: dict[Look, Image] = {}
        """The latest views, oldest first, each with its texture."""
        self._path: deque[tuple[float, complex, complex]] = deque()
        self._eye_line = 0j

    @property
    def newest(self) -> Look | None:
        return next(reversed(self.recent), None)

    @property
    def since_s(self) -> float:
        return self._path[0][0] if self._path else math.inf

    @property
    def until_s(self) -> float:
        return self._path[-1][0] if self._path else -math.inf

    @property
    def path(self) -> tuple[Floats, Floats, Floats]:
        """Times, positions in eye distances, and the logarithms of the zoom and roll. The last two are complex."""
        times, positions, poses = map(np.array, zip(*self._path, strict=True))
        return times, positions, poses

    def near(self, time_s: float) -> list[Look]:
        """The recent views within `NEAR_S` of that time, the nearest first."""
        ordered = sorted(self.recent, key=lambda look: abs(look.time_s - time_s))
        return [look for look in ordered if abs(look.time_s - time_s) <= NEAR_S]

    def add(self, look: Look) -> None:
        texture, last = texture_of(look.view), self.newest
        is_near = last and look.time_s - last.time_s <= MAX_GAP_S
        if last and is_near and (step := _step(last, self.recent[last], look, texture)):
            _, position, pose = self._path[-1]
            # Each view's own landmarks would be a jittery unit, whose errors add up.
            unit = self._eye_line * math.exp(pose.real)
            self._path.append((look.time_s, position + step[0] / unit, pose + step[1]))
        else:
            self.recent, self._path, self._eye_line = {}, deque([(look.time_s, 0j, 0j)]), _eye_line(look)
        oldest_s = look.time_s - MAX_GAP_S - NEAR_S
        self.recent = {each: kept for each, kept in self.recent.items() if each.time_s >= oldest_s}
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
    """A least-squares fit with a penalty on each share. A face that comes nearer, say, moves apart as it grows."""
    times = other[0] - lag_s
    is_shared = (path[0] >= times[0] - 1e-6) & (path[0] <= times[-1] + 1e-6)
    shared, positions, poses = (each[is_shared] for each in path)
    if len(shared) < 2 or not Rule.WATCHED.allows((shared[-1] - shared[0]) / strictness):
        return None
    columns = np.column_stack([positions, poses.real, poses.imag, np.interp(shared, times, other[1]) - positions])
    columns -= columns.mean(axis=0)
    norm = float(np.linalg.norm(columns[:, 0])) + 1e-9
    gram = columns.conj().T @ columns / norm**2
    explained = gram[3, :3] @ np.linalg.solve(gram[:3, :3] + np.diag(SHARE_COSTS) ** 2, gram[:3, 3])
    mismatch = math.sqrt(max(0, (gram[3, 3] - explained).real))
    return Agreement(float(shared[-1] - shared[0]), norm / math.sqrt(len(shared)), mismatch, lag_s)


def _step(earlier: Look, earlier_texture: Image, later: Look, later_texture: Image) -> tuple[complex, complex] | None:
    """The face's shift in pixels, and the logarithm of its zoom and roll. None if it did not move as one."""
    found, is_found, _ = cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
        earlier_texture, later_texture, _POINTS, None, winSize=(PATCH_PX, PATCH_PX), maxLevel=1
    )
    before, after = transform_points(_to_frame(earlier), _POINTS), transform_points(_to_frame(later), found)
    matrix = similarity_transform(before, after)
    strays = np.linalg.norm(transform_points(matrix, before) - after, axis=1)
    if not is_found.all() or np.median(strays) > MAX_STRAY * abs(_eye_line(earlier)):
        return None
    return complex(*(after - before).mean(axis=0)), cmath.log(complex(*matrix[:, 0]))


def _to_frame(look: Look) -> Floats:
    assert look.view.face.landmarks is not None, "liveness needs a detector that gives landmarks"
    return np.asarray(cv2.invertAffineTransform(similarity_transform(look.view.face.landmarks, TEMPLATE)))


def _eye_line(look: Look) -> complex:
    """From one eye to the other, in the frame's pixels."""
    return complex(*_to_frame(look)[:, 0]) * float(TEMPLATE[1, 0] - TEMPLATE[0, 0])
