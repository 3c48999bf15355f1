"""A hub refuses an event that looks old or early, and a Pi has no clock of its own."""

import subprocess
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone

from doorface.service.check.finding import Finding, Level

# The workstation's clock may be off too.
TOLERANCE = timedelta(minutes=10)
REMEDY = "run `sudo timedatectl set-ntp true`, and let the door reach a time server"


def check_clock(bundle_created: str | None) -> Iterator[Finding]:
    now = datetime.now(timezone.utc)
    shown = f"{now:%Y-%m-%d %H:%M:%S} UTC"
    answer = _ask_timedatectl()
    if answer == "yes":
        yield Finding(Level.OK, f"{shown}, synchronised")
    elif bundle_created and now + TOLERANCE < datetime.fromisoformat(bundle_created.replace("Z", "+00:00")):
        yield Finding(Level.FAILURE, f"{shown} is before the bundle was built; {REMEDY}")
    elif answer == "no":
        yield Finding(Level.WARNING, f"{shown} is not synchronised, so the hub may refuse to unlock; {REMEDY}")
    else:
        yield Finding(Level.WARNING, f"{shown}; timedatectl cannot tell if that is right, so compare it with the hub's")


def _ask_timedatectl() -> str | None:
    command = ["timedatectl", "show", "--property", "NTPSynchronized", "--value"]
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=10).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return None
