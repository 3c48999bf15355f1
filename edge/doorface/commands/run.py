"""`doorface run`"""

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
    from doorface.service.run import run_service

    run_service(load_settings(config, given))
