"""The requests over ssh that the running service answers: its report, checks, picture and the picture's settings."""

import tempfile
from contextlib import closing
from pathlib import Path
from typing import IO

import cv2
import msgspec

from doorface.errors import DoorfaceError
from doorface.service.camera_access import next_frame
from doorface.service.control.channel import RUNTIME_POINTER, Connection, runtime_dir_of
from doorface.service.lending import BorrowedCamera
from doorface.service.prompts import MAX_STEP_S
from doorface.service.record import record
from doorface.service.sync.protocol import encode
from doorface.service.sync.this_door import Request, ThisDoor
from doorface.store.scene import accept_scene
from doorface.store.store import Store
from doorface.vision.model.geometry import rescale

PICTURE_SIDE_PX = 1280


def report(door: ThisDoor, request: Request, stream: IO[bytes]) -> bytes:
    with closing(_connect(door.store)) as service:
        return encode({"report": service.ask("report")[0]["report"]})


def check(door: ThisDoor, request: Request, stream: IO[bytes]) -> bytes:
    with closing(_connect(door.store)) as service:
        return encode(service.ask("check")[0])


def change_settings(door: ThisDoor, request: Request, stream: IO[bytes]) -> bytes:
    if not isinstance(request.get("settings"), dict):
        raise DoorfaceError("the request holds no settings")
    with closing(_connect(door.store)) as service:
        return encode(service.ask("change", settings=request["settings"])[0])


def picture(door: ThisDoor, request: Request, stream: IO[bytes]) -> bytes:
    with closing(_borrow_camera(door.store)) as camera:
        frame, seen = next_frame(camera), camera.report()
    image = rescale(frame.image, min(1.0, PICTURE_SIDE_PX / max(frame.size)))
    return encode({"report": msgspec.to_builtins(seen)}, cv2.imencode(".jpg", image)[1].tobytes())


def record_clip(door: ThisDoor, request: Request, stream: IO[bytes]) -> bytes:
    """The clip goes to the workstation, and the door keeps no copy."""
    if request.get("step_s") not in range(1, MAX_STEP_S + 1):
        raise DoorfaceError(f"each movement takes 1 to {MAX_STEP_S} whole seconds")
    with closing(_borrow_camera(door.store)) as camera, tempfile.TemporaryDirectory() as folder:
        clip = Path(folder, "clip.mp4")
        record(camera, clip, camera.report().settings["max_fps"], request["step_s"], lambda _prompt: None)
        return encode({}, clip.read_bytes())


def accept(door: ThisDoor, request: Request, stream: IO[bytes]) -> bytes:
    return encode({"done": accept_scene(door.store.folder)})


def _connect(store: Store) -> Connection:
    has_run = (store.folder / RUNTIME_POINTER).exists()
    if not (connection := has_run and Connection.to(runtime_dir_of(store.folder))):
        raise DoorfaceError("the door's service is not running")
    return connection


def _borrow_camera(store: Store) -> BorrowedCamera:
    camera = BorrowedCamera(_connect(store))
    if not camera.report().settings["live_picture"]:
        camera.close()
        raise DoorfaceError("this door shows no picture; to allow it, set live_picture = true in its config")
    return camera


VERBS = {
    "report": report,
    "check": check,
    "settings": change_settings,
    "picture": picture,
    "record": record_clip,
    "accept-scene": accept,
}
