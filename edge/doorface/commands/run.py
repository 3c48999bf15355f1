"""`doorface run`"""

import os
import sys
from pathlib import Path
from typing import Any

import click

from doorface.commands._options import with_settings
from doorface.service.config import load_settings
from doorface.service.settings import OPTIONS


@with_settings(*OPTIONS)
@click.command()
def command(config: Path | None, **given: Any) -> None:
    """Watch a camera, and publish events."""
    from doorface.service.daemon import RestartError
    from doorface.service.run import run_service

    environment = dict(os.environ)
    try:
        run_service(load_settings(config, given), config)
    except RestartError:
        os.execve(sys.executable, sys.orig_argv, environment)
