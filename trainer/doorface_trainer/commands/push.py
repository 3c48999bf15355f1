"""`doorface-train push`"""

from pathlib import Path

import click

from doorface.commands._group import PATH
from doorface_trainer.commands._doors import (
    canary_time,
    carry_out,
    doors_argument,
    hosts_option,
    linked,
    rollout_options,
    site_of,
)


@click.command()
@click.argument("bundle", type=PATH)
@doors_argument
@hosts_option
@rollout_options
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
    from doorface.bundle.archive import Archive
    from doorface_trainer.doors.plan import plan_push

    archive = Archive.open(bundle)
    with linked(site_of(hosts, doors), doors, force) as fleet:
        carry_out(plan_push(fleet, archive, force), yes, dry_run, canary_time(canary, canary_s))
