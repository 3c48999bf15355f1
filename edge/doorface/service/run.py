"""`doorface run`: builds the daemon's parts from the settings, and takes them down again."""

import signal
import threading
from contextlib import ExitStack

from doorface.cameras.opening import open_camera
from doorface.errors import DoorfaceError
from doorface.service.control.server import serving
from doorface.service.daemon import Daemon, StatusListener
from doorface.service.lending import LendingCamera
from doorface.service.reporter import Journal, Outlet, Reporter
from doorface.service.settings import Settings
from doorface.service.systemd import Systemd
from doorface.store.loader import BundleLoader
from doorface.store.sightings import Sightings
from doorface.store.store import Store


def open_loader(settings: Settings) -> BundleLoader:
    return BundleLoader.of_file(settings.bundle) if settings.bundle else BundleLoader(Store(settings.state_dir))


def run_service(settings: Settings) -> None:
    source, device, systemd = settings.required_source(), settings.door, Systemd()
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    sightings = _sightings(settings)
    loader = open_loader(settings)
    outlets: list[Outlet] = []
    listeners: list[StatusListener] = []
    with ExitStack() as parts:
        hub = None
        if settings.mqtt:
            # paho is slow to import.
            from doorface.service.hub import Hub

            hub = Hub(settings, loader)
            outlets.append(hub.publish_event)
            listeners.append(hub.update)
        camera = LendingCamera(open_camera(source, settings.camera))
        parts.callback(camera.close)
        reporter = Reporter(device, loader, [*outlets, Journal()], sightings)
        # Loaded before connecting, so that `online` means watching.
        loader.poll()
        if hub:
            parts.enter_context(hub.link)
        daemon = Daemon(settings, camera, loader, reporter, listeners, systemd)
        parts.enter_context(serving(settings, camera, daemon))
        daemon.run(stop)


def _sightings(settings: Settings) -> Sightings | None:
    """Switched off, it still erases what an earlier setting left."""
    if settings.bundle and not settings.sightings:
        return None
    if settings.bundle and not settings.state_dir.is_dir():
        raise DoorfaceError(f"sightings need the folder {settings.state_dir}; make it, or set state_dir")
    max_count = settings.sightings_max_count if settings.sightings else 0
    return Sightings(Store(settings.state_dir).sightings, max_count, settings.sightings_max_age_days)
