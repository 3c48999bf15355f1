"""Asks a door's running service: its health, checks, live picture, a recording, and the picture's settings."""

from collections.abc import Mapping

import msgspec

from doorface.service.check.finding import Finding
from doorface.service.control.report import Report
from doorface.service.prompts import STEP_S
from doorface_trainer.sync.hosts import Door
from doorface_trainer.sync.remote import ask


def door_report(door: Door) -> Report:
    """The door's status, its settings without secrets, and the faces in view."""
    return msgspec.convert(ask(door, {"verb": "report"})[0]["report"], Report)


def check_door(door: Door) -> list[tuple[str, Finding]]:
    """What `doorface check` would say, each finding with its part. It takes some seconds."""
    return msgspec.convert(ask(door, {"verb": "check"})[0]["findings"], list[tuple[str, Finding]])


def change_settings(door: Door, settings: Mapping[str, object]) -> bool:
    """Changes any of `PICTURE_KEYS`. Returns whether the service restarts for it; its next report confirms them."""
    return bool(ask(door, {"verb": "settings", "settings": dict(settings)})[0]["restarting"])


def live_picture(door: Door) -> tuple[bytes, Report]:
    """A JPEG with nothing drawn on it. Only from a door whose config has `live_picture`."""
    reply, jpeg = ask(door, {"verb": "picture"})
    return jpeg, msgspec.convert(reply["report"], Report)


def record_clip(door: Door, step_s: int = STEP_S) -> bytes:
    """An MP4 for enrolment. It takes one step to get ready, and then one for each of `prompts.MOVEMENTS`."""
    return ask(door, {"verb": "record", "step_s": step_s})[1]


def accept_scene(door: Door) -> None:
    """Takes what the camera now shows for the doorway, which ends a tamper report."""
    ask(door, {"verb": "accept-scene"})
