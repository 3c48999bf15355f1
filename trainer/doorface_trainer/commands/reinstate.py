"""`doorface-train reinstate`"""

from pathlib import Path

import click

from doorface_trainer.commands._doors import (
    conclude_order,
    doors_argument,
    hosts_option,
    linked,
    site_of,
)


@click.command()
@click.argument("person")
@doors_argument
@hosts_option
def command(person: str, doors: tuple[str, ...], hosts: Path | None) -> None:
    """Lift PERSON's revocation. Outside a site folder, the next push brings their face back."""
    from doorface_trainer.doors.orders import identify, reinstate

    with linked(site_of(hosts, doors), doors) as fleet:
        conclude_order(reinstate(fleet, identify(fleet, person)))
