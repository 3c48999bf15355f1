"""The daemon's end of the process that drives the pin. A fault of the pin never stops the door."""

import logging
import math
import os
import subprocess
import threading
import time
from contextlib import suppress

from doorface.service.feedback.driver import command as driver_command
from doorface.service.feedback.patterns import Pattern
from doorface.service.settings import Settings

RETRY_INTERVAL_S = 30.0
EXIT_TIMEOUT_S = 1.0

log = logging.getLogger(__name__)


def start_driver(settings: Settings) -> "subprocess.Popen[bytes]":
    command = driver_command(str(settings.feedback_pin), settings.feedback_active_low)
    pipe = subprocess.PIPE
    # In a session of its own, so that it outlives a signal to the daemon's whole process group.
    return subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)


def encode(pattern: Pattern) -> bytes:
    return " ".join(map(str, pattern)).encode() + b"\n"


class Pin:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._is_closing = settings, False
        self._failed_s = self._killed_s = -math.inf
        self._driver: subprocess.Popen[bytes] | None = None
        self._start()

    def play(self, pattern: Pattern) -> None:
        """Returns at once. It replaces the pattern that is playing."""
        if not self._driver and time.monotonic() - self._failed_s >= RETRY_INTERVAL_S:
            self._start()
        if (driver := self._driver) and driver.stdin:
            with suppress(OSError, ValueError):
                driver.stdin.write(encode(pattern))

    def close(self) -> None:
        self._is_closing = True
        if (driver := self._driver) and driver.stdin:
            driver.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                driver.wait(EXIT_TIMEOUT_S)

    def _start(self) -> None:
        try:
            driver = self._driver = start_driver(self._settings)
        except OSError as error:
            self._note_failure(f"feedback_pin cannot be driven: {error}")
            return
        assert driver.stdin
        os.set_blocking(driver.stdin.fileno(), False)
        threading.Thread(target=self._await_exit, args=(driver,), name="feedback", daemon=True).start()

    def _await_exit(self, driver: "subprocess.Popen[bytes]") -> None:
        assert driver.stderr
        with driver:
            cause = driver.stderr.read().decode(errors="replace").strip()
        if self._is_closing:
            return
        if cause or time.monotonic() - self._killed_s < RETRY_INTERVAL_S:
            self._note_failure(cause or "the process that drives feedback_pin was killed again")
        else:
            # It was killed, perhaps with the pin on. The next one switches it off.
            self._killed_s = time.monotonic()
            self._start()

    def _note_failure(self, cause: str) -> None:
        self._failed_s, self._driver = time.monotonic(), None
        log.warning("%s", cause)
