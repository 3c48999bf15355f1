"""How a task ended at each door."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

from doorface_trainer.site.hosts import Door


class Ending(Enum):
    OK = "ok"
    FAILED = "FAILED"
    NOT_TRIED = "not tried"


@dataclass(frozen=True)
class DoorResult:
    door: Door
    state: Ending
    detail: str = ""
    """The door's word on what it did, or why it failed."""

    @property
    def is_ok(self) -> bool:
        return self.state is Ending.OK


def outcomes(doors: Sequence[Door], done: Mapping[Door, str], failed: Mapping[Door, str]) -> list[DoorResult]:
    """A result for each door. One that is in neither mapping was never tried."""

    def result(door: Door) -> DoorResult:
        if door in failed:
            return DoorResult(door, Ending.FAILED, failed[door])
        return DoorResult(door, Ending.OK, done[door]) if door in done else DoorResult(door, Ending.NOT_TRIED)

    return [result(door) for door in doors]
