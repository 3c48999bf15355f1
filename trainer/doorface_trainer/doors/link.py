"""The site's end of the link: one lasting connection to a door, which many threads can ask at once."""

import itertools
import os
import socket
import subprocess
import tempfile
import threading
from concurrent.futures import Future, TimeoutError
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, get_args

import msgspec

from doorface.errors import DoorfaceError
from doorface.files.folder_lock import locked_folder
from doorface.files.framing import frame, read_frame
from doorface.link.messages import GREETING, OTHER_VERSION, Reply, Request, read_greeting
from doorface_trainer.doors.ssh import complaint, sync_command
from doorface_trainer.site.hosts import Door

TIMEOUT_S = 1800
EXIT_TIMEOUT_S = 2


class OutdatedDoor(DoorfaceError):
    pass


class Link:
    def __init__(self, door: Door) -> None:
        self._door, self._numbers, self._writing = door, itertools.count(), threading.Lock()
        self._waiting: dict[object, Future[tuple[dict[str, Any], bytes]]] = {}
        self.error: DoorfaceError | None = None
        """Why the link has ended."""
        self.greeted = threading.Event()
        """Set once the login is over, however it ended."""
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = start(door, self._complaints)
        except FileNotFoundError as error:
            raise DoorfaceError(f"{error.filename} is not installed on this machine") from error
        self._write(GREETING)
        threading.Thread(target=self._read, name=f"link to {door.name}", daemon=True).start()

    def ask(self, request: Request[Reply], body: bytes = b"", timeout_s: float = TIMEOUT_S) -> tuple[Reply, bytes]:
        """The door's reply, and the bytes that came with it."""
        number = next(self._numbers)
        answer = self._waiting[number] = Future()
        try:
            if self.error:
                raise self.error
            self._write(frame({"number": number, "request": request}, body))
            fields, content = answer.result(timeout_s)
        except TimeoutError:
            self.close()
            raise DoorfaceError(f"gave no answer in {timeout_s:g} s") from None
        finally:
            del self._waiting[number]
        if "error" in fields:
            raise DoorfaceError(str(fields["error"]))
        try:
            (kind,) = get_args(type(request).__orig_bases__[0])  # type: ignore[attr-defined]
            return msgspec.convert(fields.get("reply"), kind), content
        except msgspec.ValidationError as error:
            raise DoorfaceError(f"its answer makes no sense ({error})") from error

    def close(self) -> None:
        # sudo's child cannot be signalled, and ends when its input does.
        with suppress(OSError):
            self._process.terminate()
        with suppress(OSError), self._writing:
            assert self._process.stdin
            self._process.stdin.close()

    def _write(self, content: bytes) -> None:
        """Sends a message. A failure is ignored here, since the reading thread finds and reports its cause."""
        with self._writing, suppress(OSError, ValueError):
            assert self._process.stdin
            self._process.stdin.write(content)
            self._process.stdin.flush()

    def _read(self) -> None:
        assert self._process.stdout
        with suppress(DoorfaceError, EOFError, OSError), self._process.stdout as replies:
            read_greeting(replies)
            self.greeted.set()
            while True:
                fields, body = read_frame(replies)
                if isinstance(number := fields.get("number"), int) and (answer := self._waiting.get(number)):
                    answer.set_result((fields, body))
        self.error = self._cause()
        self.greeted.set()
        for answer in self._waiting.copy().values():
            if not answer.done():
                answer.set_exception(self.error)

    def _cause(self) -> DoorfaceError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_TIMEOUT_S)
        self.close()
        with self._complaints as complaints:
            status = self._process.wait()
            complaints.seek(0)
            cause = complaint(self._door, status, complaints.read())
        return (
            OutdatedDoor("upgrade this door: run the installer on it again") if OTHER_VERSION in str(cause) else cause
        )


def start(door: Door, complaints: IO[bytes]) -> "subprocess.Popen[bytes] | _Connection":
    if door.installed and os.access(door.installed.link_socket, os.W_OK):
        return _Connection(door.installed.link_socket)
    with ExitStack() as held:
        locks = []
        if door.camera and door.local_config and door.local_config.exists():
            # The link inherits this, so that the console does not delete the door's folder under it.
            locks.append(held.enter_context(locked_folder(door.local_config.parent, is_shared=True)))
        return subprocess.Popen(
            sync_command(door), stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=complaints, pass_fds=locks
        )


class _Connection:
    """A `doorface sync` that systemd has started on a socket, with as much of a process's interface as a link uses."""

    def __init__(self, path: Path) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        with self._socket:
            self._socket.connect(str(path))
            # The socket stays open until both of these are closed.
            self.stdin, self.stdout = self._socket.makefile("wb"), self._socket.makefile("rb")

    def terminate(self) -> None:
        self._socket.shutdown(socket.SHUT_RDWR)

    def wait(self, _timeout_s: float | None = None) -> int:
        return 1
