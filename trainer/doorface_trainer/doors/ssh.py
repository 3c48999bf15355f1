"""The commands that reach a door. They use the system's ssh, so that the user's keys and config apply."""

import getpass
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.service.config import configured_settings
from doorface.service.installed import PROGRAM
from doorface_trainer.site.box import box_folder
from doorface_trainer.site.hosts import Door

TIMEOUT_S = 180
_SSH_OPTIONS = (
    "BatchMode=yes",  # many prompts at once could not be answered
    "ConnectTimeout=20",
    "ServerAliveInterval=5",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "RequestTTY=no",
    "RemoteCommand=none",
)
_SSH_FAILED = 255
_USUAL_KEYS = ("id_rsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk")
_REMEDIES = {
    "Host key verification failed": "check its key with `ssh -n {host}`; if the door is new, see `replace`",
    "Permission denied": "is your key on the door, and in ssh-agent?",
}


class Unreachable(DoorfaceError):
    """ssh could not log in, or has lost the connection."""


class KeyRefused(Unreachable):
    pass


def own_key_file() -> Path:
    return box_folder() / "ssh" / "id_ed25519"


def sync_command(door: Door, options: Sequence[str] = ()) -> list[str]:
    """The command that starts `doorface sync`. A local door gets a process too, which becomes the store's user."""
    if door.camera and door.local_config and not door.local_config.exists():
        raise DoorfaceError("it was set up on another computer; to run it on this one, choose its camera again")
    if door.local_config:
        state_dir = configured_settings(door.local_config, {}).state_dir
        return [sys.executable, "-m", "doorface", "sync", f"--state-dir={state_dir}", f"--config={door.local_config}"]
    if door.installed:
        user = door.installed.service
        if getpass.getuser() in (user, "root"):
            return [PROGRAM, "sync", f"--state-dir={door.installed.state_dir}"]
        return ["sudo", "-n", "-u", user, PROGRAM, "sync"]
    return ssh_command(door, "doorface sync", options)


def ssh_command(door: Door, remote: str, options: Sequence[str] = ()) -> list[str]:
    """`options` win over the usual ones, since ssh takes the first value that it is given."""
    config = ["-F", str(door.ssh_config)] if door.ssh_config else []
    return [
        "ssh",
        *config,
        *options,
        *_identities(),
        *(f"-o{option}" for option in _SSH_OPTIONS),
        "--",
        door.host,
        remote,
    ]


def _identities() -> list[str]:
    """The console's key, if it has made one. To name any key is to switch ssh's usual ones off, so they follow."""
    if not own_key_file().exists():
        return []
    usual = [key for key in Path.home().glob(".ssh/id_*") if key.name in _USUAL_KEYS]
    return [word for key in (own_key_file(), *sorted(usual)) for word in ("-i", str(key))]


def run(command: Sequence[str], given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(command, input=given, capture_output=True, timeout=TIMEOUT_S)
    except FileNotFoundError as error:
        raise DoorfaceError(f"{command[0]} is not installed on this machine") from error
    except subprocess.TimeoutExpired as error:
        raise DoorfaceError(f"gave no answer in {TIMEOUT_S // 60} minutes") from error


def checked(door: Door, result: subprocess.CompletedProcess[bytes]) -> bytes:
    """The output of a command at a door, or its complaint as an error."""
    if result.returncode:
        raise complaint(door, result.returncode, result.stderr)
    return result.stdout


def complaint(door: Door, status: int, stderr: bytes) -> DoorfaceError:
    lines = [line.strip() for line in stderr.decode(errors="replace").splitlines() if line.strip()]
    last = lines[-1].removeprefix("Error: ") if lines else f"the door's command ended with status {status}"
    if status != _SSH_FAILED:
        is_sudo = door.installed and last.startswith("sudo:")
        return DoorfaceError(f"{last}; run `sudo -v` first, or see docs/reference/site.md" if is_sudo else last)
    remedies = [f" ({remedy.format(host=door.host)})" for symptom, remedy in _REMEDIES.items() if symptom in last]
    kind = KeyRefused if "Permission denied" in last else Unreachable
    return kind(f"unreachable: {last.removeprefix('ssh: ')}{''.join(remedies)}")
