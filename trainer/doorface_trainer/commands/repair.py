"""`doorface-train repair`"""

from pathlib import Path

import click

from doorface_trainer.commands._doors import conclude, door_progress, doors_argument, hosts_option


@click.command()
@doors_argument
@hosts_option
def command(doors: tuple[str, ...], hosts: Path | None) -> None:
    """Have doors restore a damaged state file from its spare copy. A sound door stays as it is."""
    from doorface_trainer.sync.hosts import read_hosts
    from doorface_trainer.sync.push import repair

    with door_progress() as progress:
        results = repair(read_hosts(hosts, doors), progress)
    conclude(results)
