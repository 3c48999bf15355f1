"""The time by which a door judges dates and hours, and whether its clock deserves that trust."""

import ctypes
import math
import os
import platform
import subprocess
import threading
import time
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

from doorface.access.permission import CLOCK_TOLERANCE, is_implausible
from doorface.files.outputs import give_to_folder_owner

LATEST_FILE = "latest-time"
SET_FILE = "clock-set"
BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
BATTERY_CLOCKS = Path("/sys/class/rtc")
ASK_INTERVAL_S = 30.0
SAVE_INTERVAL_S = 3600.0
# A time server corrects a clock that ran ahead. After this long with one, the time that the door saw then is dropped.
CORRECTION_S = 3600.0
# A battery clock may keep local time.
BATTERY_AGREEMENT_S = 15 * 3600
# What the kernel gives as its clock's largest error until a time server has set it.
UNSET_ERROR_US = 16_000_000


class Clock:
    """Never gives a time before the latest that it has seen. With no `folder`, it remembers nothing between runs."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._latest_s = self._saved_s = _read_latest(folder)
        self._asked_s = -math.inf
        self._has_time_server: bool | None = None
        self._served_since_s = math.inf

    def now(self, rolled_out: datetime | None) -> datetime | None:
        """None while the clock cannot be trusted. `rolled_out` is a time that has surely passed."""
        now_s, is_set = time.time(), self._is_set()
        if now_s < self._latest_s - CLOCK_TOLERANCE.total_seconds() and self._folder:
            self._latest_s = self._saved_s = _read_latest(self._folder)  # `repair` may have dropped it.
        if time.monotonic() - self._served_since_s >= CORRECTION_S:
            self._latest_s = min(self._latest_s, now_s + CLOCK_TOLERANCE.total_seconds())
        if is_set is False or now_s < self._latest_s - CLOCK_TOLERANCE.total_seconds():
            return None
        if not is_set and is_implausible(datetime.fromtimestamp(now_s, timezone.utc), rolled_out):
            return None
        self._latest_s = max(self._latest_s, now_s)
        self.save(SAVE_INTERVAL_S)
        return datetime.fromtimestamp(self._latest_s, timezone.utc)

    def save(self, step_s: float = 0.0) -> None:
        """Stores the latest time if it has moved by more than `step_s`. Never raises, and needs no free space."""
        if self._folder and abs(self._latest_s - self._saved_s) > step_s:
            self._saved_s = self._latest_s
            with (
                suppress(OSError),
                os.fdopen(os.open(self._folder / LATEST_FILE, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file,
            ):
                print(f"{self._latest_s:020.3f}", file=file, flush=True)
                os.fsync(file)
                give_to_folder_owner(self._folder / LATEST_FILE)

    def _is_set(self) -> bool | None:
        """Whether anything has set the clock since the machine started. None if the system cannot tell."""
        if self._asked_s == -math.inf:
            self._ask()
        elif self._has_time_server is False and time.monotonic() - self._asked_s >= ASK_INTERVAL_S:
            self._asked_s = time.monotonic()
            threading.Thread(target=self._ask, name="clock", daemon=True).start()
        if self._has_time_server is False and (_has_battery_clock() or _is_vouched_for(self._folder)):
            return None
        return self._has_time_server

    def _ask(self) -> None:
        self._asked_s, answer = time.monotonic(), is_synchronised()
        self._has_time_server = self._has_time_server if answer is None else answer
        if answer:
            self._served_since_s = time.monotonic()


def is_synchronised() -> bool | None:
    """Whether a time server has set the clock. None if the system cannot tell."""
    command = ["timedatectl", "show", "--property", "NTPSynchronized", "--value"]
    with suppress(OSError, subprocess.TimeoutExpired):
        answer = subprocess.run(command, capture_output=True, text=True, timeout=10).stdout.strip()
        if answer in ("yes", "no"):
            return answer == "yes"
    # A container has no systemd, and the unit's sandbox forbids asking the kernel. Only a board can lose the time in a
    # power cut: a PC has a battery, and a virtual machine has its host, of which the kernel knows nothing.
    error_us = _clock_error_us() if platform.machine() == "aarch64" else None
    return None if error_us is None else error_us < UNSET_ERROR_US


def _clock_error_us() -> int | None:
    """`maxerror` of adjtimex(2), the fourth word of its structure. With no mode set, the call only reads."""
    timex = (ctypes.c_long * 32)()
    with suppress(AttributeError):
        return int(timex[3]) if ctypes.CDLL(None).adjtimex(timex) >= 0 else None
    return None


def vouch_for_clock(folder: Path, other: datetime) -> None:
    """Counts the clock as set until the next boot, if it agrees with that of another machine."""
    if abs(datetime.now(timezone.utc) - other) <= CLOCK_TOLERANCE and not _is_vouched_for(folder):
        with suppress(OSError):
            (folder / SET_FILE).write_bytes(BOOT_ID.read_bytes())


def forget_latest_time(folder: Path) -> bool:
    """Returns whether there was one that lay ahead of the clock."""
    if is_ahead := _read_latest(folder) > time.time() + CLOCK_TOLERANCE.total_seconds():
        (folder / LATEST_FILE).unlink()
    return is_ahead


def own_time_zone() -> str | None:
    """This machine's time zone. None for UTC, which is what a machine has until someone chooses one."""
    import tzlocal

    with suppress(LookupError, ValueError):
        name = tzlocal.get_localzone_name()
        return None if not name or name.rpartition("/")[2] in ("UTC", "UCT", "GMT", "Universal", "Zulu") else name
    return None


def _read_latest(folder: Path | None) -> float:
    with suppress(OSError, ValueError):
        return float((folder / LATEST_FILE).read_bytes()) if folder else 0.0
    return 0.0


def _is_vouched_for(folder: Path | None) -> bool:
    with suppress(OSError):
        return folder is not None and (folder / SET_FILE).read_bytes() == BOOT_ID.read_bytes()
    return False


def _has_battery_clock() -> bool:
    """Whether a hardware clock shows about the present time. A Pi 5's starts from 1970 if it has no battery."""
    for path in BATTERY_CLOCKS.glob("rtc*/since_epoch"):
        with suppress(OSError, ValueError):
            if abs(int(path.read_bytes()) - time.time()) <= BATTERY_AGREEMENT_S:
                return True
    return False
