"""`doorface check`"""

from pathlib import Path
from typing import Any

import click

from doorface.commands._group import PATH
from doorface.commands._options import or_service_config, with_settings
from doorface.errors import DoorfaceError
from doorface.files.names import printable
from doorface.service.config import SERVICE_CONFIG
from doorface.service.settings import OPTIONS


@with_settings(*OPTIONS, default=f"  [default: {SERVICE_CONFIG}]")
@click.command()
@click.option("--picture", type=PATH, metavar="JPEG", help="Save a snapshot with the zone and faces, for aiming.")
def command(config: Path | None, picture: Path | None, **given: Any) -> None:
    """Test the config, bundle, camera, broker and clock, and say how to mend each."""
    from doorface.service.check.finding import Level
    from doorface.service.check.report import run_checks

    failures = {}
    for part, finding in run_checks(or_service_config(config), given, picture):
        click.echo(f"{finding.level.value:5} {part:7} {printable(finding.text)}")
        if finding.level is Level.FAILURE:
            failures[part] = finding
    if failures:
        raise DoorfaceError(f"not ready: mend the {' and the '.join(failures)}")
