"""`doorface-train reinstate`"""

from pathlib import Path

import click

from doorface_trainer.commands._doors import doors_argument, hosts_option
from doorface_trainer.sync import removal
from doorface_trainer.sync.hosts import read_hosts


@click.command()
@click.argument("person")
@doors_argument
@hosts_option
def command(person: str, doors: tuple[str, ...], hosts: Path | None) -> None:
    """Lift PERSON's revocation, so that the next push brings them back."""
    removal.reinstate(person, read_hosts(hosts, doors))
