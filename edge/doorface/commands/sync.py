"""`doorface sync`"""

import sys
from pathlib import Path

import click

from doorface.commands._options import state_dir_option


@click.command(hidden=True)
@state_dir_option
def command(state_dir: Path) -> None:
    """Answer one request from `doorface-train`, which runs this over ssh."""
    from doorface.service.sync.serve import serve
    from doorface.store.owner import open_store

    sys.stdout.buffer.write(serve(open_store(state_dir), sys.stdin.buffer))
