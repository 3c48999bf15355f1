"""What a check finds."""

from dataclasses import dataclass
from enum import Enum


class Level(str, Enum):
    OK = "ok"
    WARNING = "warn"
    """The door works, but less well or less safely than it should."""
    FAILURE = "FAIL"


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str
