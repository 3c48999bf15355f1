"""What a check finds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum

from doorface.errors import DoorfaceError


class Level(str, Enum):
    OK = "ok"
    WARNING = "warn"
    """The door works, but less well or less safely than it should."""
    FAILURE = "FAIL"


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str


def ending_in_failure(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Turns the error that cuts a part's checks short into its last finding."""
    try:
        yield from findings
    except DoorfaceError as error:
        yield Finding(Level.FAILURE, str(error))
