"""`doorface reinstate`"""

from pathlib import Path

import click

from doorface.commands._options import state_dir_option


@click.command()
@click.argument("person")
@state_dir_option
def command(person: str, state_dir: Path) -> None:
    """Lift PERSON's revocation or suspension."""
    from doorface.store.chores import reinstate
    from doorface.store.owner import open_store

    click.echo(reinstate(open_store(state_dir), person))
