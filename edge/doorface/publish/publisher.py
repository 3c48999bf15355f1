"""What the daemon needs from a publisher, and the one that is always there."""

from collections.abc import Mapping
from typing import Protocol


class Publisher(Protocol):
    def publish_event(self, line: str) -> None: ...

    def publish_status(self, status: Mapping[str, object]) -> None: ...


class StandardOutput:
    """Keeps the record in the journal, whether or not a broker is listening."""

    def publish_event(self, line: str) -> None:
        print(line, flush=True)

    def publish_status(self, status: Mapping[str, object]) -> None:
        """Standard output holds only events."""
