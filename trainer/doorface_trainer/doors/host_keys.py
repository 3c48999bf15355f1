"""Shows a door's ssh host key and, once the user has checked it, puts it in their known hosts."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.link.public_key import PublicKey
from doorface_trainer.doors.ssh import checked, run, ssh_command
from doorface_trainer.site.hosts import Door


@dataclass(frozen=True)
class HostKey:
    name: str
    """The host, as known_hosts spells it."""
    key: PublicKey


def untrusted_host_key(door: Door) -> HostKey | None:
    """The key that the door presents, if ssh does not trust it: the door is new, replaced, or an impostor.

    Nothing is sent to it, not even a login.
    """
    no_login = ["-oPreferredAuthentications=none", "-oControlPath=none"]
    if door.is_local or b"Host key verification failed" not in run(ssh_command(door, "true", no_login)).stderr:
        return None
    with tempfile.TemporaryDirectory() as folder:
        seen = Path(folder, "known_hosts")
        options = [f'-oUserKnownHostsFile="{seen.as_posix()}"', "-oGlobalKnownHostsFile=none", "-oHashKnownHosts=no"]
        result = run(ssh_command(door, "true", [*no_login, *options, "-oStrictHostKeyChecking=accept-new"]))
        if not seen.exists():
            checked(door, result)
        spellings, _, key = seen.read_text("utf-8").splitlines()[0].partition(" ")
    return HostKey(spellings.split(",")[0], PublicKey.parse(key))


def trust_host_key(door: Door, fingerprint: str) -> None:
    """Replaces what known_hosts has for the door, if the key that it presents has that fingerprint."""
    if not (offered := untrusted_host_key(door)):
        return
    if offered.key.fingerprint != fingerprint.strip():
        raise DoorfaceError(f"{door.name} presents the host key {offered.key.fingerprint}, not {fingerprint[:60]}")
    files = _known_hosts(door)
    for file in filter(Path.exists, files):
        if run(["ssh-keygen", "-R", offered.name, "-f", str(file)]).returncode:
            raise DoorfaceError(f"ssh-keygen cannot take {offered.name} out of {file}")
    files[0].parent.mkdir(0o700, exist_ok=True)
    is_cut_short = files[0].exists() and files[0].read_bytes()[-1:] not in b"\n"
    with files[0].open("ab") as known:
        known.write(b"\n" * is_cut_short + f"{offered.name} {offered.key}\n".encode())


def _known_hosts(door: Door) -> list[Path]:
    """ssh prints them on one line, parted by spaces that a path may hold too."""
    settings = checked(door, run(ssh_command(door, "true", ["-G"]))).decode(errors="replace")
    line = next(each for each in settings.splitlines() if each.startswith("userknownhostsfile "))
    return [Path(each).expanduser() for each in re.split(r" (?=[/~]|[A-Za-z]:)", line.partition(" ")[2])]
