"""The door's end of ssh: one request in, one reply out. A key that is tied to this can do nothing else."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from doorface.bundle.archive import Archive
from doorface.bundle.manifest import PERSON_ID
from doorface.errors import DoorfaceError
from doorface.files.zipped import zip_of
from doorface.service.sync.protocol import decode, encode
from doorface.store.sightings import sightings_in
from doorface.store.store import Store
from doorface.vision.model.events import Person

# A reply is built in memory, so a long backlog of clips takes several.
BATCH_BYTES = 32 * 2**20


def serve(store: Store, stream: IO[bytes]) -> bytes:
    request = decode(stream)
    match request:
        case {"verb": "describe"}:
            state = store.state_file.read()
            return encode({"state": state.to_json(), "intact": sorted(store.intact(state.hashes))})
        case {"verb": "install", "people": list(people), "force": bool(force)}:
            done = store.install(Archive(stream, "that was sent"), people, force)
        case {"verb": "rollback", "bundle": str(bundle_id)}:
            done = store.roll_back(bundle_id)
        case {"verb": "revoke"}:
            done = store.revoke(_person(request))
        case {"verb": "reinstate"}:
            done = store.reinstate(_person(request))
        case {"verb": "fetch", "have": list(have), "erase": bool(erase)}:
            return _fetch(store, set(map(str, have)), erase)
        case _:
            raise DoorfaceError("the door does not know this request; upgrade doorface on it")
    return encode({"done": done})


def _person(request: Mapping[str, Any]) -> Person:
    name, person_id = request.get("name"), request.get("id")
    if not (isinstance(name, str) and 0 < len(name) < 256 and PERSON_ID.fullmatch(str(person_id))):
        raise DoorfaceError("the request names no valid person")
    return Person(name, str(person_id))


def _fetch(store: Store, have: set[str], erase: bool) -> bytes:
    """Only what the workstation says that it has is erased, so a broken connection loses nothing."""
    clips = [path for path in store.clips.glob("*/*") if not path.name.startswith(".")]
    held: dict[str, Path] = {
        path.relative_to(store.folder).as_posix(): path for path in sorted(sightings_in(store.sightings) + clips)
    }
    batch: dict[str, bytes] = {}
    room, more = BATCH_BYTES, False
    for name, path in held.items():
        # The daemon prunes meanwhile.
        with suppress(FileNotFoundError):
            if name in have:
                if erase:
                    path.unlink()
            elif batch and path.stat().st_size > room:
                more = True
            else:
                batch[name] = path.read_bytes()
                room -= len(batch[name])
    return encode({"more": more, "held": list(held)}, zip_of(batch))
