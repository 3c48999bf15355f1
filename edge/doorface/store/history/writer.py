"""Writes a door's history from a thread of its own, so that a slow, full or damaged disk never holds up a frame."""

import logging
import math
import threading
import time
from contextlib import suppress
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.store.history.database import DamagedHistory, History, open_history, set_aside
from doorface.store.history.visit import Visit, milliseconds
from doorface.store.retention import Retention

# Visits that come close together share one write to the SD card.
WRITE_INTERVAL_S = 1.0
RETRY_S = 10.0
EXPIRY_INTERVAL_S = 3600.0
CLOSE_TIMEOUT_S = 10.0
MAX_WAITING = 10_000
DAY_MS = 86_400_000

log = logging.getLogger(__name__)


class HistoryWriter:
    """Rows wait in memory while they cannot be written."""

    def __init__(self, path: Path, retention: Retention) -> None:
        self._path, self._retention = path, retention
        self._waiting: dict[str, Visit] = {}
        self._lock = threading.Lock()
        self._has_work, self._closing = threading.Event(), threading.Event()
        self._is_failing = False
        self._expired_s = -math.inf
        self._thread = threading.Thread(target=self._run, name="history", daemon=True)
        self._thread.start()

    def add(self, visit: Visit) -> None:
        with self._lock:
            self._waiting[visit.visit] = visit
            if len(self._waiting) > MAX_WAITING:
                del self._waiting[next(iter(self._waiting))]
        self._has_work.set()

    def close(self) -> None:
        self._closing.set()
        self._has_work.set()
        self._thread.join(CLOSE_TIMEOUT_S)

    def _run(self) -> None:
        is_fresh_start = False
        while True:
            is_last_try = self._closing.is_set()
            try:
                with open_history(self._path, create=True, is_door=True) as history:
                    self._serve(history)
                if self._closing.is_set() and not self._waiting:
                    return
            except (DoorfaceError, OSError) as error:
                is_fresh_start = isinstance(error, DamagedHistory) and not is_fresh_start
                if is_fresh_start:
                    log.warning("the history is damaged; it is set aside, and a new one is started")
                    with suppress(OSError):
                        set_aside(self._path)
                    continue
                if not self._is_failing:
                    log.warning("visits are not being logged: %s", error)
                self._is_failing = True
                if is_last_try:
                    return
                self._closing.wait(RETRY_S)

    def _serve(self, history: History) -> None:
        """Until closed, or until someone deletes or replaces the file."""
        opened = self._path.stat().st_ino
        while self._path.exists() and self._path.stat().st_ino == opened:
            is_last = self._closing.is_set()
            self._has_work.clear()
            self._write(history)
            if is_last:
                return
            if not self._closing.wait(WRITE_INTERVAL_S):
                self._has_work.wait(EXPIRY_INTERVAL_S)

    def _write(self, history: History) -> None:
        with self._lock:
            visits = list(self._waiting.values())
        earliest, latest = map(milliseconds, self._retention.now())
        with history.connection:
            history.add(visits, milliseconds(self._retention.counted()))
        with self._lock:
            for visit in visits:
                if self._waiting.get(visit.visit) is visit:
                    del self._waiting[visit.visit]
        self._is_failing &= not visits
        limits = self._retention.limits
        history.trim(limits.history_mb * 10**6)
        if time.monotonic() - self._expired_s >= EXPIRY_INTERVAL_S:
            self._expired_s = time.monotonic()
            history.expire(earliest - limits.history_days * DAY_MS, latest)
