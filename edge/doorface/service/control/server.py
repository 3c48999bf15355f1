"""The running service's answers."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.service.check.running import check_running
from doorface.service.control.channel import RUNTIME_POINTER, Reply, is_served, listening, runtime_dir_of
from doorface.service.control.faces import seen_faces
from doorface.service.control.report import Report
from doorface.service.daemon import Daemon
from doorface.service.lending import LendingCamera, source_digest
from doorface.service.settings import Settings, public_settings

log = logging.getLogger(__name__)


@contextmanager
def serving(
    settings: Settings,
    camera: LendingCamera,
    daemon: Daemon,
    is_on_broker: Callable[[], bool | None],
    second: LendingCamera | None = None,
) -> Iterator[None]:
    """Serves the control socket. A door with a store always has one, so that a link can report on it."""
    if settings.bundle and not settings.runtime_dir:
        yield
        return

    def report(_request: Mapping[str, Any]) -> Reply:
        return {
            "report": _report(settings, daemon, is_on_broker()),
            "source_digest": source_digest(settings.required_source()),
            "second_source_digest": settings.second_source and source_digest(settings.second_source),
        }, b""

    def check(_request: Mapping[str, Any]) -> Reply:
        return {"findings": check_running(settings, _report(settings, daemon, is_on_broker()))}, b""

    handlers = {"report": report, "frame": camera.lend, "check": check}
    if second:
        handlers["second_frame"] = second.lend
    with ExitStack() as parts:
        try:
            folder = settings.runtime_dir or Path(parts.enter_context(TemporaryDirectory(prefix="doorface-")))
        except OSError as error:
            log.warning("`check`, `record` and the console cannot reach this door: %s", error)
        else:
            if parts.enter_context(listening(folder, handlers)) and not settings.bundle:
                _point_to(folder, settings.state_dir)
        yield


def _point_to(runtime_dir: Path, state_dir: Path) -> None:
    """`doorface sync` is given only the store, and finds the service through this file."""
    pointer, content = state_dir / RUNTIME_POINTER, os.fsencode(runtime_dir.absolute())
    try:
        # A trial run must not take the place of the service.
        if not (pointer.exists() and is_served(runtime_dir_of(state_dir))):
            state_dir.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(pointer) as draft:
                draft.write_bytes(content)
    except (OSError, DoorfaceError) as error:
        log.warning("the console may not find this door: %s", error)


def _report(settings: Settings, daemon: Daemon, is_on_broker: bool | None) -> Report:
    status, tracks, scene = daemon.latest
    faces = seen_faces(tracks, scene, status.frame_size) if status.frame_size else ()
    source, second = settings.required_source().name, settings.second_source.name if settings.second_source else None
    return Report(
        settings.door, source, public_settings(settings), status, faces, daemon.is_clock_trusted, is_on_broker, second
    )
