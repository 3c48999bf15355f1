"""The requests that the running service answers: its checks, its live picture and a recording."""

import tempfile
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from doorface.errors import DoorfaceError
from doorface.service.control.channel import Connection, connect_to_service
from doorface.service.control.report import Report
from doorface.store.store import Store

if TYPE_CHECKING:
    from doorface.service.lending import BorrowedCamera

PICTURE_SIDE_PX = 1280


def check(store: Store) -> object:
    with closing(_connect(store)) as service:
        return service.ask("check")[0]["findings"]


def live_picture(store: Store, is_second: bool) -> tuple[Report, bytes]:
    # OpenCV doubles the memory of a link, and most links never show a picture.
    import cv2

    from doorface.service.camera_access import next_frame
    from doorface.vision.model.geometry import rescale

    with closing(_borrow_camera(store, is_second)) as camera:
        frame, seen = next_frame(camera), camera.report()
    image = rescale(frame.image, min(1.0, PICTURE_SIDE_PX / max(frame.size)))
    return seen, cv2.imencode(".jpg", image)[1].tobytes()


def record_clip(store: Store, step_s: int) -> bytes:
    from doorface.service.record import record

    with closing(_borrow_camera(store)) as camera, tempfile.TemporaryDirectory() as folder:
        clip = Path(folder, "clip.mp4")
        record(camera, clip, camera.report().settings["max_fps"], step_s, lambda _prompt: None)
        return clip.read_bytes()


def _connect(store: Store) -> Connection:
    if not (connection := connect_to_service(store.folder)):
        raise DoorfaceError("the door's service is not running")
    return connection


def _borrow_camera(store: Store, is_second: bool = False) -> "BorrowedCamera":
    from doorface.service.lending import BorrowedCamera

    camera = BorrowedCamera(_connect(store), is_second)
    if not camera.report().settings["live_picture"]:
        camera.close()
        raise DoorfaceError("this door shows no picture; to allow it, set live_picture = true in its config")
    if not camera.source_digest:
        camera.close()
        raise DoorfaceError("this door has no second camera")
    return camera
