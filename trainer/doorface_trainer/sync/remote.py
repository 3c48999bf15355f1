"""Asks doors things over the system's own ssh, so that the user's keys, config and host checking apply."""

import getpass
import io
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, TypeVar

from doorface.errors import DoorfaceError
from doorface.service.config import load_settings
from doorface.service.installed import PROGRAM
from doorface.service.sync.protocol import UNKNOWN_REQUEST, decode, encode
from doorface_trainer.sync.hosts import Door

# Under the 10 logins at once that an sshd, such as a jump host's, allows by default.
PARALLEL = 8
TIMEOUT_S = 180
TRANSFER_TIMEOUT_S = 1800
_TRANSFERS = ("install", "fetch", "export", "history")
_SSH_OPTIONS = (
    "BatchMode=yes",  # eight prompts at once could not be answered
    "ConnectTimeout=20",
    "ServerAliveInterval=15",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "RequestTTY=no",
    "RemoteCommand=none",
)
_SSH_FAILED = 255
_REMEDIES = {
    "Host key verification failed": "check its key with `ssh -n {host}`; if the door is new, see `replace`",
    "Permission denied": "is your key on the door, and in ssh-agent?",
}

Answer = TypeVar("Answer")
Progress = Callable[[str, int, int], None]
"""Is told an activity, how many of its steps are done, and how many there are."""


class OutdatedDoor(DoorfaceError):
    """The door's release is too old for the request."""


class Unreachable(DoorfaceError):
    """ssh could not log in."""


def quiet(_activity: str, _done: int, _total: int) -> None:
    """The `Progress` of a caller who does not care."""


def ask(door: Door, request: Mapping[str, object], body: bytes = b"") -> tuple[dict[str, Any], bytes]:
    """The fields and the bytes of the door's reply."""
    timeout_s = TRANSFER_TIMEOUT_S if request["verb"] in _TRANSFERS else TIMEOUT_S
    reply = io.BytesIO(checked(door, run(_sync_command(door), encode(request, body), timeout_s)))
    return decode(reply), reply.read()


def order(door: Door, request: Mapping[str, object], body: bytes = b"") -> str:
    """Returns the door's word on what it did."""
    return str(ask(door, request, body)[0]["done"])


def at_each(
    doors: Iterable[Door], task: Callable[[Door], Answer], activity: str, progress: Progress = quiet
) -> tuple[dict[Door, Answer], dict[Door, str]]:
    """In parallel. Returns the answers, and why each other door failed; no door's fault stops the rest."""
    answers, failures = {}, {}
    pool = ThreadPoolExecutor(PARALLEL)
    try:
        pending = {door: pool.submit(task, door) for door in doors}
        progress(activity, 0, len(pending))
        for count, _ in enumerate(as_completed(pending.values()), 1):
            progress(activity, count, len(pending))
    finally:
        # Ctrl-C must not go on to the doors that are still waiting.
        pool.shutdown(cancel_futures=True)
    for door, future in pending.items():
        try:
            answers[door] = future.result()
        except (DoorfaceError, OSError) as error:
            failures[door] = str(error)
        except (KeyError, TypeError, ValueError) as error:
            failures[door] = f"its answer makes no sense ({error!r})"
    return answers, failures


def ssh_command(door: Door, remote: str, options: Sequence[str] = ()) -> list[str]:
    """`options` win over the usual ones, since ssh takes the first value that it is given."""
    config = ["-F", str(door.ssh_config)] if door.ssh_config else []
    return ["ssh", *config, *options, *(f"-o{option}" for option in _SSH_OPTIONS), "--", door.host, remote]


def run(command: Sequence[str], given: bytes = b"", timeout_s: int = TIMEOUT_S) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(command, input=given, capture_output=True, timeout=timeout_s)
    except FileNotFoundError as error:
        raise DoorfaceError(f"{command[0]} is not installed on this machine") from error
    except subprocess.TimeoutExpired as error:
        raise DoorfaceError(f"gave no answer in {timeout_s // 60} minutes") from error


def checked(door: Door, result: subprocess.CompletedProcess[bytes]) -> bytes:
    """The output of a command at a door, or its complaint as an error."""
    if not result.returncode:
        return result.stdout
    lines = [line.strip() for line in result.stderr.decode(errors="replace").splitlines() if line.strip()]
    last = lines[-1].removeprefix("Error: ") if lines else f"the door's command ended with status {result.returncode}"
    if result.returncode != _SSH_FAILED:
        if door.installed and last.startswith("sudo:"):
            last += "; run `sudo -v` first, or see docs/site.md"
        raise OutdatedDoor(last) if last == UNKNOWN_REQUEST else DoorfaceError(last)
    remedies = [f" ({remedy.format(host=door.host)})" for symptom, remedy in _REMEDIES.items() if symptom in last]
    raise Unreachable(f"unreachable: {last.removeprefix('ssh: ')}{''.join(remedies)}")


def _sync_command(door: Door) -> list[str]:
    """A door on this machine is asked in a process of its own too, since that takes on the user of the store."""
    if door.local_config:
        state_dir = load_settings(door.local_config, {}).state_dir
        places = [f"--state-dir={state_dir}", f"--config={door.local_config}"]
        return [sys.executable, "-m", "doorface", "sync", *places]
    if door.installed:
        user = door.installed.service
        if getpass.getuser() in (user, "root"):
            return [PROGRAM, "sync", f"--state-dir={door.installed.state_dir}"]
        return ["sudo", "-n", "-u", user, PROGRAM, "sync"]
    return ssh_command(door, "doorface sync")
