"""`doorface-train reinstate`"""

from pathlib import Path

import click

from doorface_trainer.commands._doors import conclude, door_progress, doors_argument, hosts_option
from doorface_trainer.commands._site import people_beside


@click.command()
@click.argument("person")
@doors_argument
@hosts_option
def command(person: str, doors: tuple[str, ...], hosts: Path | None) -> None:
    """Lift PERSON's revocation, so that the next push brings them back."""
    from doorface_trainer.sync.hosts import read_hosts
    from doorface_trainer.sync.identify import identify
    from doorface_trainer.sync.removal import reinstate

    chosen = read_hosts(hosts, doors)
    with door_progress() as progress:
        results = reinstate(identify(person, chosen, people_beside(chosen))[0], chosen, progress)
    conclude(results, "the next push tells them")
