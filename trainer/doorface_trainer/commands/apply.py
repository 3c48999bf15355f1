"""`doorface-train apply`"""

from pathlib import Path

import click

from doorface_trainer.commands._doors import (
    canary_time,
    doors_argument,
    linked,
    rollout_options,
)
from doorface_trainer.commands._options import weights_option
from doorface_trainer.commands._site import folder_option, offer_to_erase_guests, run_apply


@click.command()
@doors_argument
@folder_option
@rollout_options
@click.option(
    "--erase-expired/--keep-expired",
    default=None,
    help="What to do with guests whose dates have run out.  [default: ask; with --yes, erase]",
)
@click.option("--profile", help="As for `build`.")
@weights_option
def command(
    doors: tuple[str, ...],
    folder: Path,
    canary: bool,
    canary_s: int | None,
    force: bool,
    dry_run: bool,
    yes: bool,
    erase_expired: bool | None,
    profile: str | None,
    weights: Path | None,
) -> None:
    """In a site folder: build, show the plan, and push. --profile and --weights are remembered in site.toml."""
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.settings import create_site

    site = Site.open(folder)
    if profile or weights:
        create_site(site.folder, profile=profile, weights=weights)
    with linked(site, doors, force) as fleet:
        offer_to_erase_guests(fleet, True if erase_expired is None and yes else erase_expired, dry_run)
        run_apply(fleet, yes, dry_run, force, canary_time(canary, canary_s))
