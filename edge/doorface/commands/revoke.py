"""`doorface revoke`"""

from pathlib import Path

import click

from doorface.commands._options import state_dir_option


@click.command()
@click.argument("person")
@state_dir_option
def command(person: str, state_dir: Path) -> None:
    """Erase PERSON (a name or an id) from this door, and keep them out of later bundles."""
    from doorface.store.chores import revoke
    from doorface.store.owner import open_store

    click.echo(revoke(open_store(state_dir), person))
