"""`doorface reinstate`"""

from pathlib import Path

import click

from doorface.commands._options import state_dir_option


@click.command()
@click.argument("person")
@state_dir_option
def command(person: str, state_dir: Path) -> None:
    """Lift PERSON's revocation or suspension."""
    from doorface.store.owner import open_store

    store = open_store(state_dir)
    click.echo(store.reinstate(store.state_file.read().find(person)))
