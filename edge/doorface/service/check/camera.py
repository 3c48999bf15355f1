"""Watches through the camera for a moment, as the door would."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import cv2

from doorface.cameras.camera import Camera
from doorface.cameras.source import Kind
from doorface.files.atomic import replacing
from doorface.files.outputs import give_to_sudo_caller
from doorface.playback.annotate import aiming_picture
from doorface.service.camera_access import next_frame, open_or_borrow
from doorface.service.check.finding import Finding, Level
from doorface.service.lending import BorrowedCamera
from doorface.service.settings import Settings
from doorface.store.loader import Loaded
from doorface.vision.gate.planner import SearchPlanner
from doorface.vision.model.frame import Frame
from doorface.vision.pipeline import Pipeline, TrackState

WATCH_S = 2.0
MIN_FPS = 4
# Enough to hold in memory, and to reach a verdict from.
KEPT_INTERVAL_S = 0.1


def check_camera(settings: Settings, loaded: Loaded | None, picture: Path | None) -> Iterator[Finding]:
    with closing(open_or_borrow(settings)) as camera:
        captures, fps = _watch(camera)
        status = camera.service_status if isinstance(camera, BorrowedCamera) else {}
        name = f"{camera.source_name}, through the service" if isinstance(camera, BorrowedCamera) else None
    last = captures[-1]
    yield Finding(Level.OK, "{}: {}x{} at {:.0f} fps".format(name or settings.required_source().name, *last.size, fps))
    if settings.source and settings.source.kind is Kind.FILE:
        yield Finding(Level.WARNING, "the source is a recording; set 'source' to the door's camera")
    elif fps < MIN_FPS:
        yield Finding(Level.WARNING, "so few frames delay each verdict; add light, or lower the resolution")
    if status.get("decoding_over_budget"):
        yield Finding(Level.WARNING, "decoding alone exceeds cpu_budget; choose a smaller stream, or raise the budget")
    planner = SearchPlanner(settings.zone)
    planner.regions(last)
    if planner.too_dark:
        yield Finding(Level.WARNING, "the zone is too dark to read a face; light it, or uncover the lens")
    tracks = _tracks(captures, loaded, settings) if loaded else []
    for track in tracks:
        who = track.person.name if track.person else "no name"
        yield Finding(Level.OK, f"a face of {track.face.box.size:.0f} px: {who}")
    if picture:
        with replacing(picture) as draft:
            canvas = aiming_picture(last.image, tracks, settings.watch)
            draft.write_bytes(cv2.imencode(picture.suffix.lower(), canvas)[1].tobytes())
        give_to_sudo_caller(picture)
        yield Finding(Level.OK, f"saved {picture}")


def _watch(camera: Camera) -> tuple[list[Frame], float]:
    kept = [next_frame(camera)]
    count, span_s = 0, 0.0
    with suppress(EOFError):
        while span_s < WATCH_S:
            capture = next_frame(camera)
            count, span_s = count + 1, capture.time_s - kept[0].time_s
            if capture.time_s - kept[-1].time_s >= KEPT_INTERVAL_S:
                kept.append(capture)
    return kept, count / span_s if span_s else 0.0


def _tracks(captures: list[Frame], loaded: Loaded, settings: Settings) -> list[TrackState]:
    pipeline = Pipeline(loaded.profile, loaded.residents, settings.watch)
    for capture in captures:
        if capture.size == captures[-1].size:
            pipeline.step(capture)
    return pipeline.tracks
