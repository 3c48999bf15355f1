"""Tries a camera for a few seconds, and returns what it shows or why it fails."""

import time
from contextlib import closing, suppress
from dataclasses import dataclass, replace

from doorface.cameras.camera import Camera
from doorface.cameras.faults import CameraError, Cause
from doorface.cameras.opening import open_camera
from doorface.cameras.source import Source
from doorface.errors import DoorfaceError
from doorface.publish.status import Status
from doorface.service.camera_access import next_frame
from doorface.service.check.warnings import camera_warnings
from doorface.service.settings import Settings
from doorface.vision.gate.planner import SearchPlanner
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame

# Long enough to notice that key frames are more than 2 s apart.
WATCH_S = 2.5
# A stream's frames count as fresh only once it has kept pace for a while.
LONGEST_WATCH_S = 6.0
# Enough to hold in memory, and to reach a verdict from.
KEPT_INTERVAL_S, KEPT_FRAMES = 0.1, 20
DEFAULTS = Settings()


@dataclass(frozen=True)
class Probe:
    """Either `frame`, or `cause` and `problem`, are set. No sentence holds a password or a path."""

    frame: Frame | None = None
    fps: float | None = None
    """The rate that the door takes, which `max_fps` limits."""
    warnings: tuple[str, ...] = ()
    """What makes the camera work less well, each with its remedy."""
    cpu_percent: float = 0
    """Of one core, for reading every frame."""
    cause: Cause | None = None
    problem: str | None = None
    """Why there is no picture, and what to do."""


def probe_camera(address: str, settings: Settings = DEFAULTS) -> Probe:
    """Takes a `source` as typed, and tries its login once. A camera that sends no key frame takes half a minute."""
    try:
        source = Source.parse(address.strip())
        camera = open_camera(source, settings.camera)
    except DoorfaceError as error:
        return Probe(cause=Cause.ADDRESS, problem=str(error))
    try:
        with closing(camera):
            first = next_frame(camera)
            started_s, cpu_s = time.monotonic(), time.process_time()
            frames, fps = watch(camera, first)
            cpu_percent = 100 * (time.process_time() - cpu_s) / max(time.monotonic() - started_s, KEPT_INTERVAL_S)
            status = status_of(camera, frames[-1], settings.zone)
    except DoorfaceError as error:
        return Probe(cause=error.cause if isinstance(error, CameraError) else Cause.OTHER, problem=str(error))
    warnings = camera_warnings(replace(settings, source=source), status, fps)
    return Probe(frames[-1], fps, tuple(warning.text for warning in warnings), cpu_percent)


def watch(camera: Camera, first: Frame | None = None) -> tuple[list[Frame], float]:
    """Some of the last frames, and the rate at which all came."""
    camera.set_busy(True)
    kept = [first or next_frame(camera)]
    count, span_s = 0, 0.0
    with suppress(EOFError):
        while span_s < (WATCH_S if kept[-1].is_fresh else LONGEST_WATCH_S):
            frame = next_frame(camera)
            count, span_s = count + 1, frame.time_s - kept[0].time_s
            if frame.time_s - kept[-1].time_s >= KEPT_INTERVAL_S:
                kept.append(frame)
    return kept[-KEPT_FRAMES:], count / span_s if span_s else 0.0


def status_of(camera: Camera, frame: Frame, zone: Box) -> Status:
    """As much of a door's status as its camera and last frame tell."""
    planner = SearchPlanner(zone)
    planner.regions(frame)
    return Status(
        frame_size=frame.size, stale=not frame.is_fresh, too_dark=planner.too_dark, camera_advice=camera.health().advice
    )
