"""`doorface-train rollback`"""

from pathlib import Path

import click

from doorface_trainer.commands._doors import (
    carry_out,
    doors_argument,
    hosts_option,
    linked,
    site_of,
    yes_option,
)


@click.command()
@click.argument("bundle", required=False)
@doors_argument
@hosts_option
@yes_option
def command(bundle: str | None, doors: tuple[str, ...], hosts: Path | None, yes: bool) -> None:
    """Return the doors that run BUNDLE (a file or an id) to the one before. Other doors stay as they are.

    BUNDLE is by default the one last sent. Going back to another face or to longer dates needs consent.
    """
    from doorface.bundle.archive import Archive
    from doorface.bundle.manifest import BUNDLE_ID
    from doorface_trainer.doors.plan import plan_rollback

    bundle_id = Archive.open(Path(bundle)).manifest.id if bundle and not BUNDLE_ID.fullmatch(bundle) else bundle
    with linked(site_of(hosts, doors), doors) as fleet:
        carry_out(plan_rollback(fleet, bundle_id), yes)
