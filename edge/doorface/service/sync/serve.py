"""The door's end of ssh: one request in, one reply out. A key that is tied to this can do nothing else."""

from importlib import import_module
from typing import IO

from doorface.errors import DoorfaceError
from doorface.service.sync.protocol import UNKNOWN_REQUEST, decode
from doorface.service.sync.this_door import Handler, ThisDoor

# The modules of this package that answer requests. Each has `VERBS`, a handler for each verb, and is imported only
# if none before it knows the verb.
MODULES = ("bundles", "fetch", "history", "keys", "config", "control")


def serve(door: ThisDoor, stream: IO[bytes]) -> bytes:
    request = decode(stream)
    for module in MODULES:
        verbs: dict[str, Handler] = import_module(f"{__package__}.{module}").VERBS
        if handler := verbs.get(str(request.get("verb"))):
            return handler(door, request, stream)
    raise DoorfaceError(UNKNOWN_REQUEST)
