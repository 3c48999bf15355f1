"""Plays each pattern on the feedback pin, and leaves it off."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.service.check.finding import Finding, Level
from doorface.service.feedback.patterns import ACCEPTED, PAUSE_S, PLEASE_TURN, SEEN
from doorface.service.feedback.pin import encode, start_driver
from doorface.service.settings import Settings


def check_pin(settings: Settings) -> Iterator[Finding]:
    if not settings.feedback_pin:
        return
    with start_driver(settings) as driver:
        assert driver.stdin and driver.stdout
        if chip := driver.stdout.readline().decode().strip():
            with suppress(BrokenPipeError):
                for pattern in (SEEN, PLEASE_TURN, ACCEPTED):
                    driver.stdin.write(encode(pattern))
                    time.sleep(sum(pattern) + PAUSE_S)
        cause = driver.communicate()[1].decode(errors="replace").strip()
    if driver.returncode:
        raise DoorfaceError(cause or "the process that drives the pin was killed")
    yield Finding(
        Level.OK,
        f"{settings.feedback_pin} on {chip}: sent one short pulse (seen), two (please turn) and a long one (accepted)",
    )
    if not _is_open_to_the_service(Path(chip)):
        yield Finding(Level.WARNING, f"the service cannot open {chip} unless the group gpio may read and write it")


def _is_open_to_the_service(chip: Path) -> bool:
    """Whether the service's user may drive the pin too, since `check` may be root. True if it cannot tell."""
    with suppress(OSError, KeyError):
        return chip.stat().st_mode & 0o060 == 0o060 and chip.group() == "gpio"
    return True
