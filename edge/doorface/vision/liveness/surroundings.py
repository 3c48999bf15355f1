"""Whether a head stands in the known scene. A screen or a print hides the scene, and has straight edges."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from doorface.vision.liveness.bezel import has_bezel
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.overlap import same_face
from doorface.vision.model.timing import is_due
from doorface.vision.scene.known import KnownScene
from doorface.vision.scene.signature import around, clear_of

CHECK_INTERVAL_S = 0.2
MEMORY_S = 5.0
# Of the checks in memory, these must have passed, and one of the latest.
MIN_PASSED, MIN_PASSED_SHARE, LATEST = 2, 0.5, 2
# In the larger face's sizes: how near another head is to be for it, or its body, to hide the scene.
CROWD_REACH = 4.0
BEZEL_DISTRUST_S = 10.0
# With someone in view from the very first start, this share of the signature's cells round the head must match.
MIN_SHARE_AROUND = 0.4

FACE_PX = 32
# Lengths are in face sizes, from a point this far above the face's centre. Angles are from straight up.
HEAD_CENTRE_ABOVE = 0.1
RAY_STEP_DEG = 5
# Lower rays meet the body. They only help to find straight edges.
MAX_OUTLINE_RAY_DEG = 115
NEAR, FAR = 1.15, 2.5
# Lengths and tolerances of a straight edge. A longer one may be more ragged.
STRAIGHT_EDGES = ((1.2, 0.05), (1.8, 0.1))
# The cosine between a ray and an edge's normal. A ray that only grazes an edge cannot place it.
MIN_FACING = 0.35
MIN_OUTLINE_DEG = 35

_ANGLES = np.radians(np.arange(-160, 161, RAY_STEP_DEG))
_IS_UPPER = np.abs(_ANGLES) <= math.radians(MAX_OUTLINE_RAY_DEG)
_RADII = np.arange(0.4, FAR, 0.025)
_COSINES = np.cos(np.radians(np.arange(-120, 121, 4))[:, np.newaxis] - _ANGLES).astype(np.float32)


class Surroundings:
    """Watches one track."""

    def __init__(self, scene: KnownScene) -> None:
        self._scene = scene
        self._checks: deque[tuple[float, bool]] = deque()
        self._checked_s = self._bezel_s = -math.inf

    def observe(self, frame: Frame, face: Box, faces: Sequence[Box]) -> None:
        """`faces` are all that are in view."""
        if not is_due(frame.time_s, self._checked_s, CHECK_INTERVAL_S):
            return
        self._checked_s = frame.time_s
        while self._checks and self._checks[0][0] < frame.time_s - MEMORY_S:
            self._checks.popleft()
        has_passed = self._is_in_scene(frame, face, faces)
        # People who stand behind hide the scene too. That excuses a failed check, but never stands for a passed one.
        if has_passed or not _is_in_crowd(face, faces):
            self._checks.append((frame.time_s, has_passed))

    @property
    def is_suspect(self) -> bool:
        passed = sum(has_passed for _, has_passed in self._checks)
        if self._checked_s == -math.inf:
            return False
        is_distrusted = self._checked_s < self._bezel_s + BEZEL_DISTRUST_S
        return is_distrusted or passed < MIN_PASSED_SHARE * max(1, len(self._checks))

    @property
    def is_sound(self) -> bool:
        passed = [has_passed for _, has_passed in self._checks]
        return not self.is_suspect and sum(passed) >= MIN_PASSED and any(passed[-LATEST:])

    def finds_bezel(self, frame: Frame, face: Box) -> bool:
        """It is costly, so it is asked only when all else has passed."""
        if found := has_bezel(frame.image, face):
            self._bezel_s = frame.time_s
        return found

    def _is_in_scene(self, frame: Frame, face: Box, faces: Sequence[Box]) -> bool:
        if not (shown := self._scene.appearance_in(frame, faces)):
            return False
        appearance, now = shown
        if appearance.background:
            visible = appearance.background.visible_in(frame, FACE_PX / face.size)
            return outline_deg(visible, face, frame.size) >= MIN_OUTLINE_DEG
        share = appearance.signature.share_in(now, around(face, frame.size) & clear_of(faces, frame.size))
        return share is None or share >= MIN_SHARE_AROUND


def _is_in_crowd(face: Box, faces: Sequence[Box]) -> bool:
    others = (other for other in faces if not same_face(face, other))
    return any(math.dist(face.centre, other.centre) < CROWD_REACH * max(face.size, other.size) for other in others)


def outline_deg(visible: Image, face: Box, size: tuple[int, int]) -> int:
    """Over how many degrees the scene, given as a mask, comes up to the head along a line that is not straight."""
    reach = _reach(visible, face, size)
    return RAY_STEP_DEG * int((_IS_UPPER & (reach <= NEAR) & ~_on_straight_edge(reach)).sum())


def _reach(visible: Image, face: Box, size: tuple[int, int]) -> Floats:
    """For each ray from the head's centre, the distance to the scene, or FAR."""
    (x, y), (height, width) = face.centre, visible.shape
    columns = np.floor((x + face.size * np.outer(np.sin(_ANGLES), _RADII)) * width / size[0]).astype(int)
    rows = np.floor((y - face.size * (HEAD_CENTRE_ABOVE + np.outer(np.cos(_ANGLES), _RADII))) * height / size[1])
    inside = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
    hits = inside & visible[rows.astype(int).clip(0, height - 1), columns.clip(0, width - 1)]
    # Scene that shows through the face itself is a leak, and no outline.
    return np.where(hits.any(axis=1) & ~hits[:, 0], _RADII[hits.argmax(axis=1)], FAR).astype(np.float32)


def _on_straight_edge(reach: Floats) -> Image:
    """Which rays end on a long straight line. Lines of every direction are tried through each ray's end."""
    offsets = reach * _COSINES
    is_facing = (_COSINES > MIN_FACING) & (reach < FAR)
    lengths = np.where(is_facing, reach * math.radians(RAY_STEP_DEG) / np.maximum(_COSINES, MIN_FACING), 0)
    apart = np.abs(offsets[:, :, np.newaxis] - offsets[:, np.newaxis])
    on_edge = np.zeros(len(reach), bool)
    for length, tolerance in STRAIGHT_EDGES:
        together = apart <= tolerance
        is_long = (together @ lengths[..., np.newaxis])[..., 0] >= length
        on_edge |= together[is_long & is_facing].any(axis=0)
    return on_edge
