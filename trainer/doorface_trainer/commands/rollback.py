"""`doorface-train rollback`"""

from pathlib import Path

import click

from doorface_trainer.commands._doors import conclude, door_progress, doors_argument, hosts_option


@click.command()
@click.argument("bundle")
@doors_argument
@hosts_option
def command(bundle: str, doors: tuple[str, ...], hosts: Path | None) -> None:
    """Return the doors that run BUNDLE (a file or an id) to the one before. Other doors stay as they are."""
    from doorface.bundle.archive import Archive
    from doorface.bundle.manifest import BUNDLE_ID
    from doorface_trainer.sync.hosts import read_hosts
    from doorface_trainer.sync.push import roll_back

    bundle_id = bundle if BUNDLE_ID.fullmatch(bundle) else Archive.open(Path(bundle)).manifest.id
    with door_progress() as progress:
        results = roll_back(bundle_id, read_hosts(hosts, doors), progress)
    conclude(results, "mend them and run the same command again")
