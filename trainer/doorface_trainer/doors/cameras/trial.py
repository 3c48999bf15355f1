"""Tries a camera's streams, and picks the smallest in which faces are large enough."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2

from doorface.cameras.faults import Cause
from doorface.cameras.source import Kind, Source
from doorface.service.check.probe import probe_camera
from doorface.vision.model.geometry import rescale
from doorface.vision.model.profile import Detector, find_faces
from doorface.vision.model.watch import DEFAULT_MIN_FACE_PX
from doorface_trainer.site.progress import Progress

# Enough for a name from further back, and for the liveness check at the door.
GOOD_FACE_PX = 80
# The width of a face at 1 m, as a share of the picture of a doorbell's wide lens.
USUAL_FACE_SHARE = 1 / 16
PICTURE_SIDE_PX = 960
# The other streams would fail alike, and a camera may lock out whoever repeats a wrong login.
_FINAL = (Cause.LOGIN, Cause.LOGIN_METHOD, Cause.UNREACHABLE, Cause.CERTIFICATE)


@dataclass(frozen=True)
class Trial:
    source: Source
    problem: str | None = None
    """Why it gave no picture."""
    is_final: bool = False
    picture: bytes = b""
    size: tuple[int, int] = (0, 0)
    cpu_percent: float = 0
    """Of one core, for reading every frame."""
    warnings: tuple[str, ...] = ()
    face_share: float | None = None
    """The width of the largest face in view, as a share of the picture's."""

    @property
    def face_px(self) -> int:
        """As measured, or else as is usual."""
        return round(self.size[0] * (self.face_share or USUAL_FACE_SHARE))

    @property
    def has_small_faces(self) -> bool:
        return self.face_px < GOOD_FACE_PX


def try_streams(sources: Sequence[Source], detector: Callable[[], Detector | None], progress: Progress) -> list[Trial]:
    """The best comes first. If none gave a picture, there is only the one whose problem says most."""
    trials: list[Trial] = []
    for number, source in enumerate(sources):
        progress("Trying its streams", number, len(sources))
        trials.append(try_stream(source, detector()))
        if trials[-1].is_final:
            break
    return ranked(trials) or trials[-1:]


def ranked(trials: Sequence[Trial]) -> list[Trial]:
    """Those that gave a picture: from the smallest with faces that are large enough, and then the rest."""
    # The streams show one view, so a face in any of them gives its size in all.
    share = max((each.face_share for each in trials if each.face_share), default=None)
    working = [replace(each, face_share=share) for each in trials if not each.problem]
    return sorted(working, key=lambda each: (each.has_small_faces, each.size[0] * (-1 if each.has_small_faces else 1)))


def try_stream(source: Source, detector: Detector | None) -> Trial:
    # A door's notes about its next try would be untrue here, and the trial holds the problem.
    logging.getLogger("doorface.cameras").setLevel(logging.ERROR)
    probe = probe_camera(source.name if source.kind in (Kind.PICAMERA, Kind.JETSON) else source.location)
    if not probe.frame:
        return Trial(source, probe.problem, probe.cause in _FINAL)
    image, size = probe.frame.image, probe.frame.size
    faces = find_faces(detector, image, max(DEFAULT_MIN_FACE_PX, size[0] / 50)) if detector else []
    shown = cv2.imencode(".jpg", rescale(image, min(1.0, PICTURE_SIDE_PX / max(size))))[1].tobytes()
    share = max((face.box.w / size[0] for face in faces), default=None)
    return Trial(source, None, False, shown, size, probe.cpu_percent, probe.warnings, share)
