"""What a door's state file holds: the log, and the name under which the door reads it."""

from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from doorface.access.entries import AnyEntry, Revoked, derived_id
from doorface.access.log import Log
from doorface.access.state import State, state_at
from doorface.errors import DoorfaceError

VERSION = 3
OLD_PICTURE_SETTINGS = "picture-settings.json"
UNNAMED = "."
"""Stands for the door in its own entries, until a workstation tells it its name."""


class _File(msgspec.Struct):
    version: int
    door: str
    changes: int
    keyed: tuple[str, ...]
    entries: list[AnyEntry]


@dataclass(frozen=True)
class Stored:
    door: str = UNNAMED
    log: Log = field(default_factory=Log)
    changes: int = 0
    """Also counts the arrival of files, which changes nothing else that a daemon could notice."""
    keyed: tuple[str, ...] = ()
    """The ids of the entries about keys that have been carried out."""

    @property
    def state(self) -> State:
        return state_at(self.log, self.door)

    def named(self, door: str) -> "Stored":
        """Its own entries, such as a revocation made here, go with it to the new name."""
        if door == self.door:
            return self
        staying = [each for each in self.log.entries if UNNAMED not in each.doors]
        return replace(self, door=door, log=Log([*staying, *self.log.moved(self.door, door)]))

    def without_site(self) -> "Stored":
        """For a door that goes to another site: it keeps only whom it has revoked."""
        revoked = (Revoked(id=derived_id("kept", key), subject=key, doors=(UNNAMED,)) for key in self.state.revoked)
        return Stored(log=Log(revoked), changes=self.changes + 1)

    def encode(self) -> bytes:
        entries: Any = self.log.entries
        return msgspec.json.encode(_File(VERSION, self.door, self.changes, self.keyed, entries))

    @classmethod
    def decode(cls, fields: dict[str, Any]) -> "Stored":
        if fields["version"] > VERSION:
            raise DoorfaceError(f"the door's store has version {fields['version']}, which needs a newer doorface")
        file = msgspec.convert(fields, _File)
        return cls(file.door, Log(file.entries), file.changes, file.keyed)
