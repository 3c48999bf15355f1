"""`doorface-train rollback`"""

from pathlib import Path

import click

from doorface.bundle.archive import Archive
from doorface.bundle.manifest import BUNDLE_ID
from doorface_trainer.commands._doors import doors_argument, hosts_option
from doorface_trainer.sync.hosts import read_hosts
from doorface_trainer.sync.remote import at_each, order
from doorface_trainer.sync.report import conclude


@click.command()
@click.argument("bundle")
@doors_argument
@hosts_option
def command(bundle: str, doors: tuple[str, ...], hosts: Path | None) -> None:
    """Return the doors that run BUNDLE (a file or an id) to the one before. Other doors stay as they are."""
    bundle_id = bundle if BUNDLE_ID.fullmatch(bundle) else Archive.open(Path(bundle)).manifest.id
    site = read_hosts(hosts, doors)
    done, failed = at_each(site.doors, lambda door: order(door, {"verb": "rollback", "bundle": bundle_id}), "Returning")
    conclude(site.doors, done, failed, "mend them and run the same command again")
