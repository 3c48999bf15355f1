"""A Unix socket that only the service's user and root may open. Requests and replies are framed as on a link."""

import logging
import os
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from doorface.errors import DoorfaceError
from doorface.files.framing import frame, read_frame

SOCKET = "camera.sock"
RUNTIME_POINTER = "runtime-dir"
ANSWER_TIMEOUT_S = 60.0

Reply = tuple[Mapping[str, object], bytes]
Handler = Callable[[Mapping[str, Any]], Reply]

log = logging.getLogger(__name__)


class Connection:
    def __init__(self, connection: socket.socket) -> None:
        self._socket, self._replies = connection, connection.makefile("rb")

    @classmethod
    def to(cls, folder: Path) -> "Connection | None":
        """None if no service is running."""
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(ANSWER_TIMEOUT_S)
        try:
            connection.connect(str(folder / SOCKET))
        except OSError as error:
            connection.close()
            if isinstance(error, PermissionError):
                raise DoorfaceError("the service holds the camera; try again with sudo") from error
            return None
        return cls(connection)

    def ask(self, verb: str, **request: object) -> tuple[dict[str, Any], bytes]:
        try:
            self._socket.sendall(frame({"verb": verb, **request}))
            reply, body = read_frame(self._replies)
        except (OSError, EOFError) as error:
            raise DoorfaceError("the service stopped answering; see `journalctl -u doorface`") from error
        if "error" in reply:
            raise DoorfaceError(reply["error"])
        return reply, body

    def close(self) -> None:
        self._replies.close()
        self._socket.close()


def runtime_dir_of(state_dir: Path) -> Path:
    """Of the service that last ran from this store."""
    return Path(os.fsdecode((state_dir / RUNTIME_POINTER).read_bytes()))


def connect_to_service(state_dir: Path) -> Connection | None:
    """None if no service runs from this store."""
    return Connection.to(runtime_dir_of(state_dir)) if (state_dir / RUNTIME_POINTER).exists() else None


def is_served(folder: Path) -> bool:
    if connection := Connection.to(folder):
        connection.close()
    return bool(connection)


@contextmanager
def listening(folder: Path, handlers: Mapping[str, Handler]) -> Iterator[bool]:
    """Answers in threads of its own. Yields whether it could start: a door works without it."""
    path = folder / SOCKET
    with closing(socket.socket(socket.AF_UNIX)) as listener:
        try:
            if is_served(folder):
                raise DoorfaceError("another door is using it")
            folder.mkdir(0o700, parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            listener.bind(str(path))
            path.chmod(0o600)
            listener.listen()
        except (OSError, DoorfaceError) as error:
            log.warning("`check`, `record` and the console cannot reach this door through %s: %s", path, error)
            yield False
            return
        threading.Thread(target=_accept, args=(listener, handlers), name="control", daemon=True).start()
        try:
            yield True
        finally:
            path.unlink(missing_ok=True)


def _accept(listener: socket.socket, handlers: Mapping[str, Handler]) -> None:
    with suppress(OSError):
        while True:
            threading.Thread(target=_answer, args=(listener.accept()[0], handlers), daemon=True).start()


def _answer(connection: socket.socket, handlers: Mapping[str, Handler]) -> None:
    with suppress(OSError, EOFError, DoorfaceError), connection, connection.makefile("rb") as requests:
        while True:
            request, _ = read_frame(requests)
            try:
                reply, body = handlers[request["verb"]](request)
            except DoorfaceError as error:
                reply, body = {"error": str(error)}, b""
            connection.sendall(frame(reply, body))
