"""The folder for what belongs to this machine, such as passwords. It lies outside the site, which gets copied."""

import os
from pathlib import Path


def box_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state").absolute() / "doorface"
