"""Asks doors things over the system's own ssh, so that the user's keys, config and host checking apply."""

import io
import subprocess
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from tqdm import tqdm

from doorface.errors import DoorfaceError
from doorface.service.sync.protocol import decode, encode
from doorface.store.state import State
from doorface_trainer.sync.hosts import Door

# Under the 10 logins at once that an sshd, such as a jump host's, allows by default.
PARALLEL = 8
TIMEOUT_S = 180
TRANSFER_TIMEOUT_S = 1800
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
    "Host key verification failed": "check its key with `ssh -n {host}`",
    "Permission denied": "is your key on the door, and in ssh-agent?",
}

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Survey:
    state: State
    intact: frozenset[str]
    """The hashes of the files that the door holds undamaged."""


def ask(door: Door, request: Mapping[str, object], body: bytes = b"") -> tuple[dict[str, Any], bytes]:
    config = ["-F", str(door.ssh_config)] if door.ssh_config else []
    command = ["ssh", *config, *(f"-o{option}" for option in _SSH_OPTIONS), "--", door.host, "doorface sync"]
    timeout_s = TRANSFER_TIMEOUT_S if request["verb"] in ("install", "fetch") else TIMEOUT_S
    try:
        result = subprocess.run(command, input=encode(request, body), capture_output=True, timeout=timeout_s)
    except FileNotFoundError as error:
        raise DoorfaceError("ssh is not installed on this machine") from error
    except subprocess.TimeoutExpired as error:
        raise DoorfaceError(f"gave no answer in {timeout_s // 60} minutes") from error
    if result.returncode:
        raise DoorfaceError(_complaint(door, result))
    reply = io.BytesIO(result.stdout)
    return decode(reply), reply.read()


def order(door: Door, request: Mapping[str, object], body: bytes = b"") -> str:
    """Returns the door's word on what it did."""
    return str(ask(door, request, body)[0]["done"])


def survey(door: Door) -> Survey:
    reply, _ = ask(door, {"verb": "describe"})
    return Survey(State.from_json(reply["state"]), frozenset(reply["intact"]))


def at_each(
    doors: Iterable[Door], task: Callable[[Door], Answer], activity: str
) -> tuple[dict[Door, Answer], dict[Door, str]]:
    """In parallel. Returns the answers, and why each other door failed; no door's fault stops the rest."""
    answers, failures = {}, {}
    pool = ThreadPoolExecutor(PARALLEL)
    try:
        pending = {door: pool.submit(task, door) for door in doors}
        for door in tqdm(pending, desc=activity, unit="door", disable=None, leave=False):
            try:
                answers[door] = pending[door].result()
            except (DoorfaceError, OSError) as error:
                failures[door] = str(error)
            except (KeyError, TypeError, ValueError) as error:
                failures[door] = f"its answer makes no sense ({error!r})"
    finally:
        # Ctrl-C must not go on to the doors that are still waiting.
        pool.shutdown(cancel_futures=True)
    return answers, failures


def _complaint(door: Door, result: subprocess.CompletedProcess[bytes]) -> str:
    lines = [line.strip() for line in result.stderr.decode(errors="replace").splitlines() if line.strip()]
    last = lines[-1].removeprefix("Error: ") if lines else f"`doorface sync` ended with status {result.returncode}"
    if result.returncode != _SSH_FAILED:
        return last
    remedies = [f" ({remedy.format(host=door.host)})" for symptom, remedy in _REMEDIES.items() if symptom in last]
    return f"unreachable: {last.removeprefix('ssh: ')}{''.join(remedies)}"
