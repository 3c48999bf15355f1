"""`doorface-train status`"""

from pathlib import Path

import click

from doorface.bundle.archive import Archive
from doorface.commands._group import PATH
from doorface_trainer.commands._doors import hosts_option
from doorface_trainer.sync.hosts import read_hosts
from doorface_trainer.sync.status import show_status


@click.command()
@hosts_option
@click.option("--bundle", type=PATH, metavar="BUNDLE", help="What doors should run.  [default: the newest on a door]")
def command(hosts: Path | None, bundle: Path | None) -> None:
    """List every door's health, bundle and unconfirmed removals, from the broker."""
    show_status(read_hosts(hosts, ()), Archive.open(bundle).manifest if bundle else None)
