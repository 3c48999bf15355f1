"""Overlap suppression: one box for each face."""

from collections.abc import Iterable

from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face

MAX_IOU = 0.4
MAX_OVERLAP = 0.8


def same_face(first: Box, second: Box) -> bool:
    return first.iou(second) > MAX_IOU or first.overlap(second) > MAX_OVERLAP


def suppress_overlaps(faces: Iterable[Face]) -> list[Face]:
    """Keeps the most confident of each overlapping group, most confident first."""
    kept: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.confidence):
        if not any(same_face(face.box, other.box) for other in kept):
            kept.append(face)
    return kept
