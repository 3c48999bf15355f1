"""`scripts/start` as a user runs it, and the processes that it starts."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from broker import PATIENCE_S
from support import CHECKOUT


@contextmanager
def started(folder, *options, prefix=(), **variables):
    """Yields the script's process. Its output is the console's addresses."""
    environment = os.environ | {"DOORFACE_VENV": sys.prefix} | variables
    command = [*prefix, CHECKOUT / "scripts/start", *map(str, options)]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as script:
        try:
            yield script
        finally:
            script.terminate()
            try:
                script.wait(PATIENCE_S)
            finally:
                kill(family(script.pid))


def family(pid):
    """The command lines of a process and of all that it has started, by pid."""
    parents, lines = {}, {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parents[int(process.name)] = int((process / "stat").read_text().rsplit(")")[-1].split()[1])
            lines[int(process.name)] = (process / "cmdline").read_bytes().replace(b"\0", b" ").decode(errors="replace")
    found = [pid]
    for each in found:
        found += [child for child, parent in parents.items() if parent == each]
    return {each: lines[each] for each in found if lines.get(each)}


def processes(pid, words):
    return [each for each, line in family(pid).items() if words in line]


def kill(pids, number=signal.SIGKILL):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def is_alive(pid):
    with suppress(OSError):
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    return False
