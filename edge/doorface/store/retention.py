"""How long a door keeps sightings and visits, guarded against a wrong clock and against a trial run."""

import threading
import time
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Annotated

import msgspec

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.outputs import give_to_folder_owner

RETENTION_FILE = "retention.json"
# A wall clock this close to the counted time is believed at once; any other, after a day of running with it.
AGREEMENT_S = 3600.0
PROBATION_S = 86_400.0
SAVE_INTERVAL_S = 3600.0


class Limits(msgspec.Struct, frozen=True):
    sightings_count: int
    """0 if they are switched off."""
    sightings_days: int
    history_days: int
    history_mb: int


class _Record(msgspec.Struct):
    limits: Limits
    config: str | None
    time_s: Annotated[float, msgspec.Meta(ge=0, le=1e11)]
    doubted_s: float = 0.0
    """For how long the door has run with a wall clock that disagrees with `time_s`."""


class Retention:
    """Counts time by the monotonic clock, onwards from the last run, and remembers the service's limits.

    Only the service can lower a limit: that is a run under systemd, or one from the same `config` as before.
    """

    def __init__(self, folder: Path, limits: Limits, is_service: bool = False, config: Path | None = None) -> None:
        self._path, self._lock = folder / RETENTION_FILE, threading.Lock()
        record = self._read() or _Record(limits, None, _last_written_s(folder))
        own_config = str(config.resolve()) if config else None
        self.is_service = is_service or (own_config is not None and own_config == record.config)
        if self.is_service or (limits.sightings_count and not record.config and limits == record.limits):
            record.config = own_config
        if not self.is_service:
            limits = Limits(*map(max, msgspec.structs.astuple(limits), msgspec.structs.astuple(record.limits)))
        self.limits = record.limits = limits
        self._record = record
        self._started_s = self._counted_at_s = self._saved_s = time.monotonic()
        self.save()

    @property
    def running_s(self) -> float:
        return time.monotonic() - self._started_s

    def counted(self) -> datetime:
        """The wall clock's time if it is believed, and otherwise the last believed time plus the running time since."""
        with self._lock:
            record, now_s, wall_s = self._record, time.monotonic(), time.time()
            elapsed_s, self._counted_at_s = now_s - self._counted_at_s, now_s
            record.time_s += elapsed_s
            record.doubted_s += elapsed_s
            if abs(wall_s - record.time_s) <= AGREEMENT_S or record.doubted_s >= PROBATION_S:
                record.time_s, record.doubted_s = wall_s, 0.0
            return datetime.fromtimestamp(record.time_s, timezone.utc)

    def now(self) -> tuple[datetime, datetime]:
        """The earliest and the latest that it may be. Age is reckoned from the earliest."""
        times = self.counted(), datetime.fromtimestamp(time.time(), timezone.utc)
        return min(times), max(times)

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_s >= SAVE_INTERVAL_S:
            self.save()

    def save(self) -> None:
        """Saves the record. A failure is ignored, since an outdated record only delays erasing."""
        self.counted()
        self._saved_s = time.monotonic()
        with suppress(OSError, DoorfaceError), replacing(self._path) as draft:
            draft.write_bytes(msgspec.json.encode(self._record))
            give_to_folder_owner(draft)

    def _read(self) -> _Record | None:
        with suppress(OSError, ValueError, msgspec.DecodeError):
            return msgspec.json.decode(self._path.read_bytes(), type=_Record)
        return None


def _last_written_s(folder: Path) -> float:
    """For a store from before this record was kept."""
    times = []
    for name in ("state", "sightings", "history.sqlite"):
        with suppress(OSError):
            times.append((folder / name).stat().st_mtime)
    return max(times, default=time.time())
