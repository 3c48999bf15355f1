"""The door's camera for a command that a person runs, whether or not the service holds it."""

import time

from doorface.cameras.camera import Camera
from doorface.cameras.opening import open_camera
from doorface.errors import DoorfaceError
from doorface.service.lending import SERVICE_RUNTIME_DIR, BorrowedCamera
from doorface.service.settings import Settings
from doorface.vision.model.frame import Frame

PATIENCE_S = 15.0
READ_TIMEOUT_S = 0.25


def open_or_borrow(settings: Settings) -> Camera:
    borrowed = BorrowedCamera.connect(settings.runtime_dir or SERVICE_RUNTIME_DIR)
    if borrowed and (not settings.source or borrowed.source_name == settings.source.name):
        return borrowed
    if borrowed:
        borrowed.close()
    return open_camera(settings.required_source(), settings.camera)


def next_frame(camera: Camera) -> Frame:
    """Raises DoorfaceError with the cause if the camera is faulty, and EOFError when a file is over."""
    deadline_s = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline_s:
        if capture := camera.read(READ_TIMEOUT_S):
            return capture
        if (health := camera.health()).is_faulty:
            raise DoorfaceError(health.problem)
    raise DoorfaceError("the camera sends no pictures")
