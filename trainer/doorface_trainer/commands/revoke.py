"""`doorface-train revoke`"""

from pathlib import Path

import click

from doorface.bundle.manifest import names
from doorface_trainer.commands._doors import doors_argument, hosts_option
from doorface_trainer.sync import removal
from doorface_trainer.sync.hosts import read_hosts


@click.command()
@click.argument("person")
@doors_argument
@hosts_option
def command(person: str, doors: tuple[str, ...], hosts: Path | None) -> None:
    """Erase PERSON from every door, and suspend them through the broker at any that cannot be reached."""
    revoked = removal.revoke(person, read_hosts(hosts, doors))
    click.echo(f"This workstation still has any folder, bundles and pulled pictures of {names([revoked])}.", err=True)
