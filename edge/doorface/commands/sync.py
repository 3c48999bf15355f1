"""`doorface sync`"""

import sys
from pathlib import Path

import click
from click.core import ParameterSource

from doorface.commands._group import PATH
from doorface.commands._options import state_dir_option
from doorface.service.config import configured_settings


@click.command(hidden=True)
@state_dir_option
@click.option("--config", "config_file", type=PATH, envvar="DOORFACE_SYNC_CONFIG", help="Of a door run by hand.")
@click.pass_context
def command(context: click.Context, /, state_dir: Path, config_file: Path | None) -> None:
    """Be the door's end of a link from `doorface-train`, which runs this over ssh."""
    from doorface.link.serve import serve
    from doorface.link.this_door import ThisDoor
    from doorface.store.owner import open_store

    if config_file and context.get_parameter_source("state_dir") is ParameterSource.DEFAULT:
        state_dir = configured_settings(config_file, {}).state_dir
    serve(ThisDoor.of(open_store(state_dir), config_file), sys.stdin.buffer, sys.stdout.buffer)
