"""`doorface-train repair`"""

from pathlib import Path

import click

from doorface_trainer.commands._doors import (
    conclude,
    doors_argument,
    hosts_option,
    linked,
    site_of,
)


@click.command()
@doors_argument
@hosts_option
def command(doors: tuple[str, ...], hosts: Path | None) -> None:
    """Have doors restore a damaged state file from its spare copy. A sound door stays as it is."""
    from doorface.link.messages import Repair

    with linked(site_of(hosts, doors), doors) as fleet:
        conclude(fleet.results(lambda contact: contact.ask(Repair())[0], "Repairing"))
