"""Which ways a head faces in a person's views, and which ways it never does."""

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from doorface.vision.model.view import View

TURNED_DEG = 18
# In box heights. On Pointing'04 the nose moves this far for 25 degrees of tilt.
NODDED = 0.03
# One stray view among a video's hundreds is noise in the landmarks, and no pose.
MIN_SHARE_OF_VIEWS = 0.03

FRONT, LEFT, RIGHT, UP, DOWN = DIRECTIONS = ("front", "left", "right", "up", "down")


class HeadPose(NamedTuple):
    yaw_deg: float
    nose_drop: float
    """How far the nose lies below the box's centre, in box heights. It grows as the head bows."""


def head_pose(view: View) -> HeadPose | None:
    face = view.face
    if face.landmarks is None:
        return None
    roll = math.radians(face.roll_deg)
    downwards = np.array([-math.sin(roll), math.cos(roll)])
    return HeadPose(view.yaw_deg, float((face.landmarks[2] - face.box.centre) @ downwards / face.box.h))


def name_directions(poses: Sequence[HeadPose]) -> list[str]:
    """Left and right are the picture's. Noses differ, so up and down count from the person's own usual level."""
    unturned = [pose.nose_drop for pose in poses if abs(pose.yaw_deg) < TURNED_DEG]
    level = median(unturned) if unturned else 0.0

    def direction(pose: HeadPose) -> str:
        if abs(pose.yaw_deg) >= TURNED_DEG:
            return RIGHT if pose.yaw_deg > 0 else LEFT
        if abs(pose.nose_drop - level) >= NODDED:
            return DOWN if pose.nose_drop > level else UP
        return FRONT

    return [direction(pose) for pose in poses]


def missing_directions(seen: Sequence[str]) -> list[str]:
    return [direction for direction in DIRECTIONS if seen.count(direction) < MIN_SHARE_OF_VIEWS * len(seen)]
