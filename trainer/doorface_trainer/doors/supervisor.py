"""Runs a process for each of this machine's doors, and starts it again when it dies, hangs or has a new config."""

import logging
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO

from doorface.errors import DoorfaceError
from doorface.files.folder_lock import locked_folder
from doorface.service.config import PASSWORD_FILE
from doorface_trainer.doors.own_doors import config_of, configure_doors, own_doors
from doorface_trainer.site.folder import Site
from doorface_trainer.site.hosts import Door

LOCK_FILE = "running.lock"
TICK_S = 0.5
START_TIMEOUT_S, WATCHDOG_S, STOP_TIMEOUT_S = 90.0, 30.0, 6.0
# A door that cannot start is tried less and less often.
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.5, 15.0
# The longest path of a Unix socket is 104 bytes on some systems, and the socket's own name takes some.
MAX_RUNTIME_DIR_BYTES = 80

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, site: Site, on_news: Callable[[], None]) -> None:
        self._site, self._on_news = site, on_news
        self.doors: dict[Door, DoorProcess] = {}
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="supervisor", daemon=True)

    def __enter__(self) -> "Supervisor":
        with suppress(DoorfaceError, OSError):
            if own_doors(self._site):
                configure_doors(self._site)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        for process in self.doors.values():
            process.stop.set()
        for process in self.doors.values():
            process.join()

    def _run(self) -> None:
        while True:
            # A hosts file that cannot be read stops no door. The pages say what is wrong with it.
            with suppress(DoorfaceError, OSError):
                wanted = set(own_doors(self._site))
                for door in self.doors.keys() - wanted:
                    self.doors.pop(door).stop.set()
                for door in wanted - self.doors.keys():
                    self.doors[door] = DoorProcess(door, self._on_news)
                    self.doors[door].start()
            if self._stop.wait(TICK_S):
                return


class DoorProcess(threading.Thread):
    """Speaks systemd's protocol to the door, which so reports that it is ready and making progress."""

    def __init__(self, door: Door, on_news: Callable[[], None]) -> None:
        super().__init__(name=door.name, daemon=True)
        self._config, self._on_news = config_of(door), on_news
        self.stop = threading.Event()
        self.failure: str | None = None
        """Why it last ended, unless it has started since."""
        self._last_words = ""

    def run(self) -> None:
        pause_s = FIRST_PAUSE_S
        while not self.stop.is_set():
            stamp, started_s = self._stamp(), time.monotonic()
            try:
                self._run_once(stamp)
            except OSError as error:
                self._note(f"it cannot be started: {error}")
            pause_s = FIRST_PAUSE_S if time.monotonic() - started_s > WATCHDOG_S else min(2 * pause_s, LONGEST_PAUSE_S)
            until_s = time.monotonic() + pause_s
            while self._stamp() == stamp and time.monotonic() < until_s and not self.stop.wait(TICK_S):
                pass

    def _run_once(self, stamp: object) -> None:
        import fcntl  # A workstation imports this module, and may run on Windows.

        with ExitStack() as parts:
            # The door inherits both locks, since it may outlast a console that is killed. One holds off its deletion,
            # and the other a second process.
            in_use = parts.enter_context(locked_folder(self._config.parent, is_shared=True))
            lock = parts.enter_context(self._config.with_name(LOCK_FILE).open("ab"))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            folder = parts.enter_context(_runtime_dir(self._config))
            notices = parts.enter_context(closing(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)))
            (folder / "notify").unlink(missing_ok=True)
            notices.bind(str(folder / "notify"))
            process = parts.enter_context(self._start(folder, [in_use, lock.fileno()]))
            relay = threading.Thread(target=self._relay, args=(process.stderr,), daemon=True)
            relay.start()
            is_hung = self._watch(process, notices, stamp)
            status = process.poll()
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_TIMEOUT_S)
            process.kill()
            relay.join(STOP_TIMEOUT_S)
        if is_hung:
            self._note(f"it made no progress for {WATCHDOG_S:g} s")
        elif status:
            self._note(self._last_words if status > 0 else "it was killed, perhaps for lack of memory")

    def _start(self, folder: Path, locks: list[int]) -> "subprocess.Popen[bytes]":
        options = [f"--config={self._config}", f"--runtime-dir={folder}", "--stop-at-end-of-input"]
        environment = {key: value for key, value in os.environ.items() if key != "DOORFACE_STATE_DIR"}
        environment |= {"NOTIFY_SOCKET": str(folder / "notify"), "WATCHDOG_USEC": str(round(WATCHDOG_S * 1e6))}
        return subprocess.Popen(
            [sys.executable, "-m", "doorface", "run", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=environment,
            pass_fds=locks,
            start_new_session=True,
        )

    def _watch(self, process: "subprocess.Popen[bytes]", notices: socket.socket, stamp: object) -> bool:
        """Returns when the door has ended or must end, and whether that is because it hangs."""
        notices.settimeout(TICK_S)
        deadline_s = time.monotonic() + START_TIMEOUT_S
        while process.poll() is None and not self.stop.is_set() and self._stamp() == stamp:
            try:
                if notices.recv(4096) in (b"READY=1", b"WATCHDOG=1"):
                    deadline_s = time.monotonic() + WATCHDOG_S
                    self._note(None)
            except TimeoutError:
                if time.monotonic() > deadline_s:
                    return True
        return False

    def _relay(self, complaints: IO[bytes]) -> None:
        with suppress(OSError, ValueError):
            for line in complaints:
                self._last_words = line.decode(errors="replace").strip().removeprefix("Error: ")
                log.info("%s: %s", self.name, self._last_words)

    def _stamp(self) -> object:
        with suppress(OSError):
            files = (self._config, self._config.with_name(PASSWORD_FILE))
            return [each.read_bytes() for each in files if each.exists()]
        return None

    def _note(self, failure: str | None) -> None:
        if failure != self.failure:
            self.failure = failure
            if failure:
                log.warning("%s has stopped, and is started again: %s", self.name, failure)
            self._on_news()


@contextmanager
def _runtime_dir(config: Path) -> Iterator[Path]:
    """The door's own folder if it can be, since a lasting place is still found when the disk is full."""
    if len(os.fsencode(config.parent)) <= MAX_RUNTIME_DIR_BYTES:
        yield config.parent
    else:
        with tempfile.TemporaryDirectory(prefix="doorface-") as folder:
            yield Path(folder)
