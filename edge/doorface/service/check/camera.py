"""Watches through the camera for a moment, as the door would."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import cv2
import msgspec

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.outputs import give_to_sudo_caller
from doorface.playback.annotate import aiming_picture
from doorface.service.camera_access import differing_settings, open_or_borrow
from doorface.service.check import second_camera
from doorface.service.check.finding import Finding, Level
from doorface.service.check.probe import status_of, watch
from doorface.service.check.warnings import camera_warnings, face_finding
from doorface.service.control.faces import seen_faces
from doorface.service.lending import BorrowedCamera
from doorface.service.settings import Settings
from doorface.store.loader import Loaded
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import resize
from doorface.vision.model.scene import Scene
from doorface.vision.pipeline import Pipeline, TrackState


def check_camera(settings: Settings, loaded: Loaded | None, picture: Path | None) -> Iterator[Finding]:
    with closing(open_or_borrow(settings)) as camera:
        frames, fps = watch(camera)
        status = status_of(camera, frames[-1], settings.zone)
        report = camera.report() if isinstance(camera, BorrowedCamera) else None
    last = frames[-1]
    name = f"{report.source}, through the service" if report else settings.required_source().name
    yield Finding(Level.OK, "{}: {}x{} at {:.0f} fps".format(name, *last.size, fps))
    # The borrowed frames have been given this config's rotation.
    if report and settings.source and (untested := set(differing_settings(settings, report)) - {"rotation_deg"}):
        keys = ", ".join(sorted(untested))
        yield Finding(Level.WARNING, f"the service holds the camera with another {keys}; restart it, and check again")
    if report:
        status = msgspec.structs.replace(report.status, too_dark=status.too_dark)
    yield from camera_warnings(settings, status, fps)
    tracks, scene = _look(frames, loaded, settings) if loaded else ([], Scene())
    yield from map(face_finding, seen_faces(tracks, scene, last.size))
    seen = None
    if settings.second_source:
        try:
            seen = second_camera.watch_both(settings, loaded.profile if loaded else None)
            yield from second_camera.findings(settings, seen)
        except DoorfaceError as error:
            yield Finding(Level.FAILURE, f"second camera: {error}")
    if picture:
        with replacing(picture) as draft:
            canvas = aiming_picture(last.image, tracks, scene, settings.watch)
            if seen:
                width = round(seen.frame.size[0] * len(canvas) / seen.frame.size[1])
                canvas = cv2.hconcat([canvas, resize(seen.frame.image, width, len(canvas))])
            draft.write_bytes(cv2.imencode(picture.suffix.lower(), canvas)[1].tobytes())
        give_to_sudo_caller(picture)
        yield Finding(Level.OK, f"saved {picture}")


def _look(frames: list[Frame], loaded: Loaded, settings: Settings) -> tuple[list[TrackState], Scene]:
    pipeline = Pipeline(loaded.profile, loaded.residents, settings.watch)
    for frame in frames:
        if frame.size == frames[-1].size:
            pipeline.step(frame)
    return pipeline.tracks, pipeline.scene
