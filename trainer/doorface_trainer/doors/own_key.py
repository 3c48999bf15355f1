"""The console's own ssh key, for an owner who has none."""

import socket
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface_trainer.doors.ssh import own_key_file, run
from doorface_trainer.site.local_files import locked


def own_public_key() -> str:
    """Makes the key if there is none."""
    private = own_key_file()
    with locked(private.with_name("lock")):
        if not private.exists():
            _keygen("-q", "-t", "ed25519", "-N", "", "-C", f"doorface-console@{socket.gethostname()}", "-f", private)
        return _keygen("-y", "-f", private)


def _keygen(*arguments: str | Path) -> str:
    result = run(["ssh-keygen", *map(str, arguments)])
    if result.returncode:
        raise DoorfaceError(f"no ssh key could be made: {result.stderr.decode(errors='replace').strip()}")
    return result.stdout.decode(errors="replace").strip()
