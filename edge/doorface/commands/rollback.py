"""`doorface rollback`"""

from pathlib import Path

import click

from doorface.commands._options import state_dir_option


@click.command()
@state_dir_option
def command(state_dir: Path) -> None:
    """Return to the bundle before the current one."""
    from doorface.store.owner import open_store

    click.echo(open_store(state_dir).roll_back())
