"""`doorface record`: an enrolment clip from the door's own camera."""

import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

import click

from doorface.cameras.camera import Camera
from doorface.cameras.video_writer import VideoWriter
from doorface.errors import DoorfaceError
from doorface.files.outputs import give_to_sudo_caller
from doorface.service.camera_access import next_frame, open_or_borrow
from doorface.service.settings import Settings
from doorface.store.owner import open_store
from doorface.vision.model.frame import Frame

# Gupta's training videos: turns out of the picture's plane and within it, changes of scale, and expressions.
MOVEMENTS = (
    "Look straight at the camera",
    "Turn your head slowly to the left, and back",
    "Turn slowly to the right, and back",
    "Look slowly up, and back",
    "Look slowly down, and back",
    "Tilt your head to one shoulder, then the other",
    "Take a step back, then come closer",
    "Smile, and say a few words",
)


def record_clip(settings: Settings, name: str | None, output: Path | None, step_s: float) -> None:
    if not name and not output:
        raise DoorfaceError("give the person's name, or --output with a file to write")
    if output and output.exists():
        raise DoorfaceError(f"{output} exists already; choose another name")
    with closing(open_or_borrow(settings)) as camera:
        next_frame(camera)
        path = output or _new_clip(settings, str(name))
        with VideoWriter.to(path, settings.max_fps) as video:
            click.echo("Stand alone where you would wait at the door, and face the camera.")
            for frame in _prompted_frames(camera, step_s):
                video.write(frame)
    if output:
        give_to_sudo_caller(output)
    after = f"move it into {name or 'the person'}'s folder" if output else "fetch it with `doorface-train pull`"
    click.echo(f"Saved {path}; {after}, and build again.")


def _new_clip(settings: Settings, name: str) -> Path:
    return open_store(settings.state_dir).new_clip(name, f"{datetime.now(timezone.utc):%Y%m%dT%H%M%SZ}.mp4")


def _prompted_frames(camera: Camera, step_s: float) -> Iterator[Frame]:
    """After one step's time to get ready, in which nothing is kept."""
    first_s: float | None = None
    try:
        for _ in _during(camera, step_s):
            pass
        for number, movement in enumerate(MOVEMENTS, 1):
            click.echo(f"{number}/{len(MOVEMENTS)}  {movement}")
            for frame in _during(camera, step_s):
                first_s = frame.time_s if first_s is None else first_s
                yield Frame(frame.image, frame.time_s - first_s)
    except EOFError:
        if first_s is None:
            raise DoorfaceError("the video was over before the recording began") from None


def _during(camera: Camera, span_s: float) -> Iterator[Frame]:
    end_s = time.monotonic() + span_s
    while time.monotonic() < end_s:
        capture = next_frame(camera)
        yield Frame(capture.image, capture.time_s)
