"""Whether a head stands in the known scene. A screen or a print hides the scene, and has straight edges."""

import math
from collections.abc import Sequence

import numpy as np

from doorface.vision.liveness.rules import Margins, Rule, are_met, margins_of
from doorface.vision.liveness.shadows import check_shadows
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.overlap import same_face
from doorface.vision.scene.known import KnownScene, SceneState

# In the larger face's sizes: how near another head must be for it, or its body, to hide the scene.
CROWD_REACH = 4.0
# The frame is compared with the scene at the scale that gives the face this size.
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

_ANGLES = np.radians(np.arange(-160, 161, RAY_STEP_DEG))
_IS_UPPER = np.abs(_ANGLES) <= math.radians(MAX_OUTLINE_RAY_DEG)
_RADII = np.arange(0.4, FAR, 0.025)
_COSINES = np.cos(np.radians(np.arange(-120, 121, 4))[:, np.newaxis] - _ANGLES).astype(np.float32)


def check_surroundings(scene: KnownScene, frame: Frame, face: Box, faces: Sequence[Box]) -> Margins | None:
    """`faces` are all that are in view. None for a check that failed in a crowd, since people hide the scene too."""
    margins = _margins(scene, frame, face, faces)
    return margins if are_met(margins) or not _is_in_crowd(face, faces) else None


def _margins(scene: KnownScene, frame: Frame, face: Box, faces: Sequence[Box]) -> Margins:
    if scene.state is SceneState.PROVISIONAL:
        return margins_of({Rule.BACKDROP: scene.share_around(frame, face, faces)})
    if not (background := scene.background_of(frame, faces)):
        return margins_of({Rule.OUTLINE: 0})
    scale = FACE_PX / face.size
    outline = margins_of({Rule.OUTLINE: outline_deg(background.visible_in(frame, scale), face, frame.size)})
    if are_met(outline) or _is_in_crowd(face, faces):
        return outline
    shadows = check_shadows(background, frame, face, min(scale, background.size[0] / frame.size[0]))
    return shadows if are_met(shadows) else outline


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
