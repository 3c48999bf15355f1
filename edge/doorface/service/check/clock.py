"""Checks the clock and shows its time zone. A hub refuses an event that looks old, and people's hours are local."""

from collections.abc import Iterator
from datetime import datetime, timezone

from doorface.service.check.finding import Finding, Level
from doorface.store.clock import is_synchronised

REMEDY = "run `sudo timedatectl set-ntp true`, and let the door reach a time server"


def check_clock(is_trusted: bool) -> Iterator[Finding]:
    shown = f"{datetime.now(timezone.utc).astimezone():%Y-%m-%d %H:%M:%S %Z}"
    answer = is_synchronised()
    if not is_trusted:
        remedy = (
            "the door has seen a later time; if this one is right, run `sudo doorface repair`" if answer else REMEDY
        )
        yield Finding(Level.FAILURE, f"{shown} cannot be trusted, so nobody with dates or hours gets in; {remedy}")
    elif answer:
        yield Finding(Level.OK, f"{shown}, synchronised")
    elif answer is False:
        yield Finding(Level.WARNING, f"{shown} is not synchronised, so the hub may refuse to unlock; {REMEDY}")
    else:
        yield Finding(Level.WARNING, f"{shown}; timedatectl cannot tell if that is right, so compare it with the hub's")
