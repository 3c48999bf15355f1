"""`doorface record`: an enrolment clip from the door's own camera."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

from doorface.cameras.camera import Camera
from doorface.cameras.video_writer import VideoWriter
from doorface.errors import DoorfaceError
from doorface.files.outputs import give_to_sudo_caller
from doorface.service.camera_access import next_frame, open_or_borrow
from doorface.service.prompts import GET_READY, MOVEMENTS
from doorface.service.settings import Settings
from doorface.store.owner import open_store
from doorface.vision.model.frame import Frame


def record_clip(
    settings: Settings, name: str | None, output: Path | None, step_s: float, prompt: Callable[[str], None]
) -> Path:
    """Writes `output`, or else keeps the clip in the store under the person's name."""
    if not name and not output:
        raise DoorfaceError("give the person's name, or --output with a file to write")
    if output and output.exists():
        raise DoorfaceError(f"{output} exists already; choose another name")
    with closing(open_or_borrow(settings)) as camera:
        next_frame(camera)
        path = output or _new_clip(settings, str(name))
        record(camera, path, settings.max_fps, step_s, prompt)
    if output:
        give_to_sudo_caller(output)
    return path


def record(camera: Camera, path: Path, fps: float, step_s: float, prompt: Callable[[str], None]) -> None:
    camera.set_busy(True)
    with VideoWriter.to(path, fps) as video:
        prompt(GET_READY)
        for frame in _prompted_frames(camera, step_s, prompt):
            video.write(frame)


def _new_clip(settings: Settings, name: str) -> Path:
    return open_store(settings.state_dir).new_clip(name, f"{datetime.now(timezone.utc):%Y%m%dT%H%M%SZ}")


def _prompted_frames(camera: Camera, step_s: float, prompt: Callable[[str], None]) -> Iterator[Frame]:
    """After one step's time to get ready, in which nothing is kept."""
    first_s: float | None = None
    try:
        for _ in _during(camera, step_s):
            pass
        for number, movement in enumerate(MOVEMENTS, 1):
            prompt(f"{number}/{len(MOVEMENTS)}  {movement}")
            for frame in _during(camera, step_s):
                first_s = frame.time_s if first_s is None else first_s
                yield Frame(frame.image, frame.time_s - first_s)
    except EOFError:
        if first_s is None:
            raise DoorfaceError("the video was over before the recording began") from None


def _during(camera: Camera, span_s: float) -> Iterator[Frame]:
    end_s = time.monotonic() + span_s
    while time.monotonic() < end_s:
        yield next_frame(camera)
