"""`doorface sync`"""

import sys
from pathlib import Path

import click

from doorface.commands._group import PATH
from doorface.commands._options import state_dir_option


@click.command(hidden=True)
@state_dir_option
@click.option("--config", "config_file", type=PATH, envvar="DOORFACE_SYNC_CONFIG", help="Of a door run by hand.")
def command(state_dir: Path, config_file: Path | None) -> None:
    """Answer one request from `doorface-train`, which runs this over ssh."""
    from doorface.service.sync.serve import serve
    from doorface.service.sync.this_door import ThisDoor
    from doorface.store.owner import open_store

    sys.stdout.buffer.write(serve(ThisDoor.of(open_store(state_dir), config_file), sys.stdin.buffer))
