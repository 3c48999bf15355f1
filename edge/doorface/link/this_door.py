"""The door that a link leads to: its report, and the changes to its log."""

import itertools
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import datetime, timezone
from pathlib import Path

import msgspec

from doorface.access.entries import Entry
from doorface.bundle.manifest import sha256
from doorface.errors import DoorfaceError
from doorface.files.names import printable
from doorface.files.zipped import Zipped
from doorface.link import keys
from doorface.link.messages import DoorReport, Hello, Name
from doorface.publish.version import software_version
from doorface.service.config import configured_settings
from doorface.service.control.channel import connect_to_service
from doorface.service.control.report import Report
from doorface.service.installed import InstalledDoor
from doorface.service.settings import Settings
from doorface.store.clock import own_time_zone, vouch_for_clock
from doorface.store.history.database import HISTORY_FILE, erase_set_aside, open_history
from doorface.store.history.erasures import carry_out, erasures
from doorface.store.store import Store
from doorface.store.stored import Stored

MACHINE_ID = Path("/etc/machine-id")
MAX_UNPACKED_BYTES = 256 * 2**20
WATCH_STEP_S = 0.1
SERVICE_STEP_S = 1.0
# The daemon takes a moment to load what it was sent, so for this long it is asked at every step.
SETTLING_S = 10.0


class ThisDoor:
    def __init__(self, store: Store, config: Path | None = None) -> None:
        self.store, self.config = store, config
        self._closed = threading.Event()
        self._problem: str | None = None
        self._serials, self._reporting = itertools.count(), threading.Lock()
        self._watched: tuple[bytes, DoorReport] | None = None
        self._changed_s = time.monotonic()

    @classmethod
    def of(cls, store: Store, config: Path | None = None) -> "ThisDoor":
        """Without `config`, an installed door's is found from its store."""
        installed = InstalledDoor.of_folder(store.folder)
        is_installed = installed.state_dir == store.folder and installed.config.exists()
        return cls(store, config or (installed.config if is_installed else None))

    def configured(self) -> Settings:
        """The door's settings. They are read only when needed, so that a broken config cannot block a revocation."""
        return configured_settings(self.config, {"state_dir": self.store.folder})

    def close(self) -> None:
        self._closed.set()

    def greet(self, hello: Hello) -> None:
        if hello.machine != machine():
            vouch_for_clock(self.store.folder, hello.time)

    def take_name(self, request: Name) -> None:
        self.store.change(lambda stored: (stored.without_site() if request.leaves_site else stored).named(request.door))

    def take(self, entries: Sequence[Entry], zipped: bytes = b"") -> None:
        """Adds to the log, and carries out all that it asks for. Whatever fails is in the next report."""
        files = unzipped(zipped) if zipped else {}
        stuck = self.store.take(entries, {sha256(content): content for content in files.values()})
        problems = [f"cannot erase {path}: {cause}; delete it with sudo" for path, cause in stuck.items()]
        for chore in (self._erase_visits, lambda: keys.carry_out(self.store, self.config)):
            try:
                chore()
            except (DoorfaceError, OSError) as error:
                problems.append(str(error))
        self._problem = printable(problems[0]) if problems else None
        self._changed_s = time.monotonic()

    def report(self) -> DoorReport:
        with self._reporting:
            return self._report()

    def _report(self) -> DoorReport:
        device_id, problem, stored = None, self._problem, None
        with suppress(DoorfaceError):
            device_id = self.configured().door if self.config else None
        # Before the log is read, so that whatever changes meanwhile counts as news.
        news, service = self._news(), self._service()
        try:
            stored = self.store.read()
        except DoorfaceError as error:
            problem = str(error)
        held = stored or Stored()
        if service and service.status.bundle_problem:
            # A worn card damages a file without changing its time.
            self.store.files.checked.clear()
        lacking = tuple(self.store.files.lacking(held.state.files))
        state = None if lacking or not stored else service.status.state if service else held.state.digest
        facts = (held.door, device_id, software_version(), machine(), datetime.now(timezone.utc), own_time_zone())
        return DoorReport(
            next(self._serials), *facts, held.log.digest, state, lacking, problem, not stored, service, news
        )

    def watch(self, wait_s: float) -> DoorReport:
        started_s = asked_s = time.monotonic()
        while self._watched and time.monotonic() - started_s < wait_s and not self._closed.wait(WATCH_STEP_S):
            (stamp, last), now_s = self._watched, time.monotonic()
            if (self.store.state_file.stamp(), self._news()) != (stamp, last.news):
                self._changed_s = now_s
                break
            if now_s - asked_s >= SERVICE_STEP_S or now_s - self._changed_s < SETTLING_S:
                asked_s = now_s
                if _steady(self._service()) != _steady(last.service):
                    break
        self._watched = self.store.state_file.stamp(), self.report()
        return self._watched[1]

    def _erase_visits(self) -> None:
        log, path = self.store.read().log, self.store.folder / HISTORY_FILE
        if erasures(log):
            with open_history(path, create=True, is_door=True) as history:
                if carry_out(history, log) is not None:
                    erase_set_aside(path)

    def _service(self) -> Report | None:
        with suppress(DoorfaceError):
            if connection := connect_to_service(self.store.folder):
                with closing(connection):
                    return msgspec.convert(connection.ask("report")[0]["report"], Report)
        return None

    def _news(self) -> tuple[int, int]:
        history = self.store.folder / HISTORY_FILE
        pictures = (self.store.sightings, self.store.clips, *self.store.clips.glob("*"))
        return _last_change(history, Path(f"{history}-wal")), _last_change(*pictures)


def machine() -> str | None:
    """Identifies this machine by a hash of its machine id, which systemd says must not be exposed."""
    with suppress(OSError):
        return sha256(b"doorface" + MACHINE_ID.read_bytes())[:16]
    return None


def unzipped(body: bytes) -> dict[str, bytes]:
    """The files that came with a message, by name."""
    try:
        files = Zipped(body)
        if sum(files.sizes.values()) > MAX_UNPACKED_BYTES:
            raise ValueError(f"they are larger than the limit of {MAX_UNPACKED_BYTES // 2**20} MB")
        return {name: files.read(name) for name in files.sizes}
    except Exception as error:  # zipfile raises many kinds.
        raise DoorfaceError(f"the files that were sent are damaged ({error})") from error


def _steady(service: Report | None) -> object:
    """Without the figures that differ at every look."""
    figures = dict.fromkeys(("lag_s", "fps", "analysed_fps", "cpu_percent", "decoding_percent", "motion"))
    return service and (service.settings, msgspec.structs.replace(service.status, **figures))


def _last_change(*paths: Path) -> int:
    times = [0]
    for path in paths:
        with suppress(OSError):
            # Merely reading a history leaves an empty write-ahead log for a moment.
            times += [found.st_mtime_ns] if (found := path.stat()).st_size or path.is_dir() else []
    return sum(times) % 2**62
