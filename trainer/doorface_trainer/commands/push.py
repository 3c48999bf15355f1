"""`doorface-train push`"""

import sys
from pathlib import Path

import click

from doorface.bundle.archive import Archive
from doorface.commands._group import PATH
from doorface_trainer.commands._doors import doors_argument, hosts_option
from doorface_trainer.sync.hosts import read_hosts
from doorface_trainer.sync.push import Rollout


@click.command()
@click.argument("bundle", type=PATH)
@doors_argument
@hosts_option
@click.option("--canary", is_flag=True, help="Try one door first. If it turns unhealthy, roll it back and stop.")
@click.option("--canary-s", type=click.IntRange(1), metavar="SECONDS", help="How long to watch it.  [default: 60]")
@click.option("--force", is_flag=True, help="Even to a door of another site, or with a newer bundle.")
@click.option("--dry-run", is_flag=True, help="Only show the plan.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before adding someone. Only a terminal is ever asked.")
def command(
    bundle: Path,
    doors: tuple[str, ...],
    hosts: Path | None,
    canary: bool,
    canary_s: int | None,
    force: bool,
    dry_run: bool,
    yes: bool,
) -> None:
    """Install BUNDLE on doors over ssh, sending each only what it lacks."""
    rollout = Rollout(Archive.open(bundle), read_hosts(hosts, doors), force, canary_s or (60 if canary else None))
    rollout.run(lambda: yes or not sys.stdin.isatty() or click.confirm("Add these people?", abort=True), dry_run)
