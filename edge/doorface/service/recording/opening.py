"""Builds a door's recorder from its settings."""

import logging
from contextlib import suppress
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.service.config import load_settings
from doorface.service.recording.recorder import Recorder
from doorface.service.settings import Settings
from doorface.store.defaults import DEFAULT_STATE_DIR
from doorface.store.history.database import HISTORY_FILE
from doorface.store.history.writer import HistoryWriter
from doorface.store.retention import Limits, Retention
from doorface.store.sightings import Sightings
from doorface.store.store import Store

log = logging.getLogger(__name__)


def open_recorder(settings: Settings, is_service: bool = False, config: Path | None = None) -> Recorder | None:
    """None if there is no folder to record in. `config` is the file that the settings came from."""
    folder, own = settings.state_dir, _limits(settings)
    if settings.bundle and settings.sightings and not folder.is_dir():
        raise DoorfaceError(f"sightings need the folder {folder}; make it, or set state_dir")
    # A bundle that is tried by hand should leave no folder behind, unless one is named.
    if not settings.bundle or (settings.history and folder != DEFAULT_STATE_DIR):
        with suppress(OSError):
            folder.mkdir(0o700, parents=True, exist_ok=True)
    if settings.bundle and not folder.is_dir():
        return None
    is_as_configured = config is not None and _limits(load_settings(config, {})) == own
    retention = Retention(folder, own, is_service, config if is_as_configured else None)
    limits = retention.limits
    if limits != own:
        log.info("this is not the door's service, so %s keeps the service's limits on sightings and history", folder)
    # With sightings switched off, only the service erases what an earlier setting left.
    sightings = None
    if limits.sightings_count or retention.is_service:
        sightings = Sightings(Store(folder).sightings, limits.sightings_count, limits.sightings_days)
    history = HistoryWriter(folder / HISTORY_FILE, retention) if settings.history else None
    return Recorder(settings.door, retention, history, sightings)


def _limits(settings: Settings) -> Limits:
    count = settings.sightings_max_count if settings.sightings else 0
    return Limits(count, settings.sightings_max_age_days, settings.history_max_age_days, settings.history_max_mb)
