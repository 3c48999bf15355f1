"""The request for a door's sightings and clips."""

from contextlib import suppress
from typing import IO

import msgspec

from doorface.files.zipped import zip_of
from doorface.service.sync.protocol import encode, typed
from doorface.service.sync.this_door import Handler, Request, ThisDoor
from doorface.store.sightings import sightings_in

# A reply is built in memory, so a long backlog of clips takes several.
BATCH_BYTES = 32 * 2**20


class _Fetch(msgspec.Struct):
    have: set[str]
    erase: bool


def fetch(door: ThisDoor, request: Request, _body: IO[bytes]) -> bytes:
    """Only what the workstation says that it has is erased, so a broken connection loses nothing."""
    store, order = door.store, typed(request, _Fetch)
    clips = [path for path in store.clips.glob("*/*") if not path.name.startswith(".")]
    held = {path.relative_to(store.folder).as_posix(): path for path in sorted(sightings_in(store.sightings) + clips)}
    batch: dict[str, bytes] = {}
    room, more = BATCH_BYTES, False
    for name, path in held.items():
        # The daemon prunes meanwhile.
        with suppress(FileNotFoundError):
            if name in order.have:
                if order.erase:
                    path.unlink()
            elif batch and path.stat().st_size > room:
                more = True
            else:
                batch[name] = path.read_bytes()
                room -= len(batch[name])
    return encode({"more": more, "held": list(held)}, zip_of(batch))


VERBS: dict[str, Handler] = {"fetch": fetch}
