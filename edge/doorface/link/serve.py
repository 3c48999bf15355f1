"""The door's end of a link. A key that is tied to this can do nothing but what `_answer` lists."""

import logging
import threading
from contextlib import closing, suppress
from typing import IO, Any

import msgspec

from doorface.errors import DoorfaceError
from doorface.files.framing import frame, read_frame
from doorface.link import camera, config, keys, messages, records
from doorface.link.this_door import ThisDoor
from doorface.service.picture_settings import adjust
from doorface.store import chores
from doorface.store.scene import accept_scene

MAX_REQUESTS_AT_ONCE = 16

log = logging.getLogger(__name__)


def serve(door: ThisDoor, requests: IO[bytes], replies: IO[bytes]) -> None:
    """Answers until the workstation hangs up. Each request has a thread, so that none can hold up a revocation."""
    messages.read_greeting(requests)
    writing, places = threading.Lock(), threading.Semaphore(MAX_REQUESTS_AT_ONCE)

    def send(content: bytes) -> None:
        with writing, suppress(OSError, ValueError):
            replies.write(content)
            replies.flush()

    def reply(fields: dict[str, Any], body: bytes) -> None:
        try:
            answer, content = _answer(door, msgspec.convert(fields.get("request"), messages.AnyRequest), body)
            send(frame({"number": fields.get("number"), "reply": answer}, content))
        except Exception as error:
            if not isinstance(error, DoorfaceError | OSError | msgspec.ValidationError):
                log.exception("a request failed")
            send(frame({"number": fields.get("number"), "error": str(error) or type(error).__name__}))
        finally:
            places.release()

    send(messages.GREETING)
    with suppress(EOFError), closing(door):
        while places.acquire():
            threading.Thread(target=reply, args=read_frame(requests), daemon=True).start()


def _answer(door: ThisDoor, request: messages.AnyRequest, body: bytes) -> tuple[object, bytes]:
    match request:
        case messages.Hello():
            door.greet(request)
        case messages.Name():
            door.take_name(request)
        case messages.Watch():
            return door.watch(request.wait_s), b""
        case messages.Take():
            door.take(request.entries, body)
        case messages.Adjust():
            adjust(door.store, door.configured(), request.settings, request.by)
        case messages.GetLog():
            return door.store.read().log.entries, b""
        case messages.GetFiles():
            return None, records.files(door.store, request)
        case messages.GetVisits():
            return records.visits(door.store, request.cursor), b""
        case messages.GetPictures():
            return records.pictures(door.store, request)
        case messages.GetKeys():
            return keys.listed(door.config), b""
        case messages.GetConfig():
            return config.describe(door), b""
        case messages.Check():
            return camera.check(door.store), b""
        case messages.GetLivePicture():
            return camera.live_picture(door.store, request.is_second)
        case messages.Record():
            return None, camera.record_clip(door.store, request.step_s)
        case messages.AcceptScene():
            return accept_scene(door.store.folder), b""
        case messages.Repair():
            return chores.repair(door.store), b""
    return door.report(), b""
