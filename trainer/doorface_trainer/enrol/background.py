"""Runs the work that needs the models in another process, of low priority, so that it takes no time from a door.

The process ends when it has been idle for a while, which gives its memory back.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, TypeVar

from doorface.errors import DoorfaceError

IDLE_S = 20.0
NICENESS = 15

Result = TypeVar("Result")
Report = Callable[..., None]

log = logging.getLogger(__name__)


class _Worker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._timer: threading.Timer | None = None

    def call(self, function: Callable[..., Result], arguments: tuple[object, ...], progress: Report) -> Result:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            try:
                is_sound, answer = self._ask(function, arguments, progress)
            except (OSError, EOFError, pickle.UnpicklingError):
                self.stop()
                raise DoorfaceError("the work was cut short, perhaps for lack of memory") from None
            finally:
                self._timer = threading.Timer(IDLE_S, self._stop_if_idle)
                self._timer.daemon = True
                self._timer.start()
        if not is_sound:
            raise answer
        result: Result = answer
        return result

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            if hasattr(os, "killpg"):
                # Its pool of workers would otherwise stay, each with the models in memory.
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGTERM)
            with suppress(OSError), process:
                process.kill()

    def _ask(self, function: object, arguments: tuple[object, ...], progress: Report) -> tuple[bool, Any]:
        if not self._process or self._process.poll() is not None:
            self.stop()
            command = [sys.executable, "-m", __name__]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        _send(requests, (function, arguments))
        while (reply := pickle.load(replies))[0] is None:
            progress(*reply[1])
        return reply[0], reply[1]

    def _stop_if_idle(self) -> None:
        if self._lock.acquire(blocking=False):
            self.stop()
            self._lock.release()


_worker: _Worker | None = None


@contextmanager
def working_apart() -> Iterator[None]:
    """Within this block, `call` uses the other process."""
    global _worker
    _worker = worker = _Worker()
    try:
        yield
    finally:
        _worker = None
        worker.stop()


def call(function: Callable[..., Result], *arguments: object, progress: Report) -> Result:
    """Gives `function(*arguments, progress)`. The function, its arguments and its result must pickle."""
    worker = _worker
    return worker.call(function, arguments, progress) if worker else function(*arguments, progress)


def _send(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def _serve() -> None:
    if hasattr(os, "nice"):
        os.nice(NICENESS)
        # A group that `stop` can end. A session of its own would get its own share of the CPU, however nice.
        os.setpgid(0, 0)
    # The console ends this process itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Whatever a library prints must not get among the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with suppress(EOFError, BrokenPipeError), replies:
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            try:
                _send(replies, (True, function(*arguments, lambda *counts: _send(replies, (None, counts)))))
            except (DoorfaceError, OSError) as error:
                _send(replies, (False, error))
            except Exception:
                log.exception("%s failed", function.__name__)
                _send(replies, (False, DoorfaceError("something went wrong; the console's terminal has the details")))


if __name__ == "__main__":
    _serve()
