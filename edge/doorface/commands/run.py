"""`doorface run`"""

import os
import sys
from pathlib import Path
from typing import Any

import click

from doorface.commands._options import with_settings
from doorface.service.config import configured_settings, load_settings
from doorface.service.picture_settings import drop_outdated
from doorface.service.settings import OPTIONS
from doorface.store.store import Store


@with_settings(*OPTIONS)
@click.command()
def command(config: Path | None, **given: Any) -> None:
    """Watch a camera, and publish events."""
    from doorface.service.daemon import RestartError
    from doorface.service.run import run_service

    environment, configured = dict(os.environ), configured_settings(config, {"state_dir": given["state_dir"]})
    if config and not (configured.bundle or given["bundle"]):
        drop_outdated(Store(configured.state_dir), configured)
    try:
        run_service(load_settings(config, given), config)
    except RestartError:
        os.execve(sys.executable, sys.orig_argv, environment)
