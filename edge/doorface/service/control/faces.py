"""The pipeline's faces, as a report lists them."""

from collections.abc import Sequence
from typing import Any

from doorface.service.control.report import SeenFace
from doorface.vision.model.box import Box
from doorface.vision.model.scene import Scene
from doorface.vision.pipeline import TrackState


def seen_faces(tracks: Sequence[TrackState], scene: Scene, size: tuple[int, int]) -> tuple[SeenFace, ...]:
    width, height = size

    def seen(box: Box, **facts: Any) -> SeenFace:
        left, top, right, bottom = map(float, (box.x, box.y, box.x + box.w, box.y + box.h))
        return SeenFace((left / width, top / height, right / width, bottom / height), round(box.size), **facts)

    followed = (
        seen(each.face.box, person=each.person and each.person.name, is_unknown=each.is_decided and not each.person)
        for each in tracks
    )
    return (*followed, *(seen(face.box, ignored=reason.value) for face, reason in scene.ignored))
