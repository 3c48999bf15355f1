"""The door's camera for a command that a person runs, whether or not the service holds it."""

import time

from doorface.cameras.camera import Camera
from doorface.cameras.faults import CameraError, Cause
from doorface.cameras.opening import open_camera
from doorface.cameras.source import Kind, Source
from doorface.service.control.channel import Connection
from doorface.service.control.report import Report
from doorface.service.installed import InstalledDoor
from doorface.service.lending import BorrowedCamera, source_digest
from doorface.service.settings import Settings, public_settings
from doorface.vision.model.frame import Frame

PATIENCE_S = 15.0
READ_TIMEOUT_S = 0.25
_OPENS_ONCE = (Kind.PICAMERA, Kind.JETSON, Kind.V4L2)


def open_or_borrow(settings: Settings, is_second: bool = False) -> Camera:
    """Borrows the service's camera. A stream or file with other settings is opened anew, to test those."""
    source = settings.second_source if is_second else settings.source
    if connection := Connection.to(settings.runtime_dir or InstalledDoor.of_folder(settings.state_dir).runtime_dir):
        borrowed = BorrowedCamera(connection, is_second)
        if not source:
            return borrowed
        report = borrowed.report()
        held = report.second_source if is_second else report.source
        is_same = (held, borrowed.source_digest) == (source.name, source_digest(source))
        if is_same and not differing_settings(settings, report):
            return borrowed
        if held and source.kind in _OPENS_ONCE and source.device == Source.parse(held).device:
            borrowed.rotation_deg = (settings.rotation_deg - report.settings["rotation_deg"]) % 360
            return borrowed
        borrowed.close()
    return open_camera(source or settings.required_source(), settings.second_camera if is_second else settings.camera)


def differing_settings(settings: Settings, report: Report) -> list[str]:
    """The camera's settings in which the running service differs. The zone changes no picture."""
    own = public_settings(settings)
    return [key for key in vars(settings.camera) if key != "zone" and own[key] != report.settings[key]]


def next_frame(camera: Camera) -> Frame:
    """Raises CameraError with the cause if the camera is faulty, and EOFError when a file is over."""
    deadline_s = time.monotonic() + PATIENCE_S
    # A camera that has a problem and is not yet faulty is waiting for a key frame, and has a limit of its own.
    while time.monotonic() < deadline_s or camera.health().problem:
        if frame := camera.read(READ_TIMEOUT_S):
            return frame
        if (health := camera.health()).is_faulty:
            raise CameraError(health.cause or Cause.OTHER, str(health.problem))
    raise CameraError(Cause.SILENT, "the camera sends no pictures")
