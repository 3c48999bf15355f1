"""`doorface-train push`"""

from pathlib import Path

import click

from doorface.commands._group import PATH
from doorface_trainer.commands._doors import (
    agree,
    canary_time,
    conclude_rollout,
    door_progress,
    doors_argument,
    hosts_option,
    rollout_options,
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
    from doorface_trainer.sync.hosts import read_hosts
    from doorface_trainer.sync.plan import plan_push
    from doorface_trainer.sync.push import roll_out

    with door_progress() as progress:
        plan = plan_push(Archive.open(bundle), read_hosts(hosts, doors), force, progress)
    if agree(plan, dry_run, yes):
        canary_s = canary_time(canary, canary_s)
        with door_progress() as progress:
            results = roll_out(plan, canary_s, progress)
        conclude_rollout(results, canary_s)
