"""Tells systemd that the service is ready, what it is doing, and that its loop is making progress."""

import math
import os
import socket
from contextlib import suppress

FEEDS_PER_TIMEOUT = 4


class Systemd:
    """Does nothing outside a service."""

    def __init__(self) -> None:
        # Taken out of the environment, so that no child process speaks for us.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._interval_s = float(os.environ.get("WATCHDOG_USEC", math.inf)) / 1e6 / FEEDS_PER_TIMEOUT
        self._fed_s = -math.inf
        self._summary = ""

    def ready(self) -> None:
        self._send("READY=1")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def describe(self, summary: str) -> None:
        if summary != self._summary:
            self._summary = summary
            self._send(f"STATUS={' '.join(summary.split())}")

    def note_progress(self, time_s: float) -> None:
        if self._interval_s < math.inf and time_s - self._fed_s >= self._interval_s:
            self._fed_s = time_s
            self._send("WATCHDOG=1")

    def _send(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(message.encode(errors="replace"), socket.MSG_DONTWAIT, self._address)
