"""Replaces an installed door's config. It takes root, so no key that is tied to `doorface sync` can reach it."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import IO

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.text_files import MAX_BYTES
from doorface.service.config import load_settings
from doorface.service.installed import InstalledDoor

SYSTEMD_RUNS = Path("/run/systemd/system")


def configure(door: InstalledDoor, content: IO[bytes]) -> None:
    """Installs a config and restarts the door. A faulty one is refused, and the old one stays."""
    old = door.config.stat()
    with replacing(door.config) as draft:
        draft.write_bytes(content.read(MAX_BYTES + 1))
        load_settings(draft, {}).required_source()
        os.chown(draft, old.st_uid, old.st_gid)
        shutil.copymode(door.config, draft)
    if SYSTEMD_RUNS.is_dir() and subprocess.run(["systemctl", "restart", f"{door.service}.service"]).returncode:
        raise DoorfaceError(
            f"the config is in place, but the service did not start; see `journalctl -u {door.service}`"
        )
