"""Checks the clock and shows its time zone. A hub refuses an event that looks old, and people's hours are local."""

import subprocess
from collections.abc import Iterator
from datetime import datetime, timezone

from doorface.bundle.manifest import parse_time
from doorface.service.check.finding import Finding, Level
from doorface.service.permission import is_clock_wrong

REMEDY = "run `sudo timedatectl set-ntp true`, and let the door reach a time server"


def check_clock(bundle_created: str | None) -> Iterator[Finding]:
    now = datetime.now(timezone.utc)
    shown = f"{now.astimezone():%Y-%m-%d %H:%M:%S %Z}"
    answer = _ask_timedatectl()
    if answer == "yes":
        yield Finding(Level.OK, f"{shown}, synchronised")
    elif bundle_created and is_clock_wrong(now, parse_time(bundle_created)):
        yield Finding(Level.FAILURE, f"{shown} cannot be right for a bundle built on {bundle_created[:10]}; {REMEDY}")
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
