"""The door's answers about its history, over ssh."""

from collections.abc import Mapping
from typing import IO, TYPE_CHECKING, Annotated, Any

import msgspec

from doorface.bundle.manifest import PersonId
from doorface.files.validation import validated
from doorface.service.sync.protocol import encode
from doorface.store.history.database import HISTORY_FILE, erase_set_aside, open_history

if TYPE_CHECKING:
    from doorface.service.sync.this_door import ThisDoor

BATCH_ROWS = 50_000


class Cursor(msgspec.Struct, frozen=True):
    """How far a workstation has read a door's history."""

    log: str = ""
    """The log's id, which is new when the log or the door is."""
    seq: Annotated[int, msgspec.Meta(ge=0, lt=2**62)] = 0


class _Erasure(msgspec.Struct):
    people: list[PersonId] | None
    """None is everyone."""


def send_visits(door: "ThisDoor", request: Mapping[str, Any], _body: IO[bytes]) -> bytes:
    """The rows written since the request's cursor, as a JSON list, and the next cursor."""
    cursor, path = validated(request, Cursor, "the request"), door.store.folder / HISTORY_FILE
    with open_history(path) as history:
        log = history.note("id") if path.exists() else ""
        # A lower count means that the door was restored from a backup.
        is_known = cursor.log == log and cursor.seq <= history.last_seq
        visits, seq = history.since(cursor.seq if is_known else 0, BATCH_ROWS)
    return encode({"log": log, "seq": seq, "more": len(visits) == BATCH_ROWS}, msgspec.json.encode(visits))


def erase_visits(door: "ThisDoor", request: Mapping[str, Any], _body: IO[bytes]) -> bytes:
    people, path = validated(request, _Erasure, "the request").people, door.store.folder / HISTORY_FILE
    erase_set_aside(path)
    with open_history(path) as history:
        return encode({"done": f"erased {history.erase(people)} visit(s)"})


VERBS = {"history": send_visits, "erase-history": erase_visits}
