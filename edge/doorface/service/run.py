"""`doorface run`: builds the daemon's parts from the settings, and takes them down again."""

import os
import signal
import threading
from contextlib import ExitStack, closing
from pathlib import Path

from doorface.cameras.opening import open_camera
from doorface.service.control.server import serving
from doorface.service.daemon import Daemon, StatusListener
from doorface.service.feedback.patterns import Feedback
from doorface.service.feedback.pin import Pin
from doorface.service.lending import LendingCamera
from doorface.service.recording.opening import open_recorder
from doorface.service.reporter import Journal, Outlet, Reporter, Watcher
from doorface.service.settings import Settings
from doorface.service.systemd import Systemd
from doorface.store.loader import BundleLoader
from doorface.store.store import Store


def open_loader(settings: Settings) -> BundleLoader:
    return BundleLoader.of_file(settings.bundle) if settings.bundle else BundleLoader(Store(settings.state_dir))


def run_service(settings: Settings, config: Path | None = None) -> None:
    """`config` is the file that the settings came from."""
    is_service = "NOTIFY_SOCKET" in os.environ
    source, device, systemd = settings.required_source(), settings.door, Systemd()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    loader = open_loader(settings)
    outlets: list[Outlet] = []
    listeners: list[StatusListener] = []
    watchers: list[Watcher] = []
    with ExitStack() as parts:
        if recorder := open_recorder(settings, is_service, config):
            parts.callback(recorder.close)
        hub = None
        if settings.mqtt:
            # paho is slow to import.
            from doorface.service.hub import Hub

            hub = Hub(settings, loader)
            outlets.append(hub.publish_event)
            listeners.append(hub.update)
            watchers.append(hub.note_tracks)
        if settings.feedback_pin:
            feedback = Feedback(parts.enter_context(closing(Pin(settings))).play)
            outlets.append(feedback.note_event)
            watchers.append(feedback.note_tracks)
        camera = LendingCamera(open_camera(source, settings.camera))
        parts.callback(camera.close)
        second = None
        if settings.second_source:
            second = LendingCamera(open_camera(settings.second_source, settings.second_camera))
            parts.callback(second.close)
        reporter = Reporter(device, loader, [*outlets, Journal()], recorder, watchers)
        # Loaded before connecting, so that `online` means watching.
        loader.poll()
        if hub:
            parts.enter_context(hub.link)
        daemon = Daemon(settings, camera, loader, reporter, listeners, systemd, second)
        parts.enter_context(serving(settings, camera, daemon, lambda: hub.link.is_ready if hub else None, second))
        daemon.run(stop)
