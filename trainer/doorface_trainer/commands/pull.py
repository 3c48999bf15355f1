"""`doorface-train pull`"""

from pathlib import Path

import click

from doorface.commands._group import PATH
from doorface_trainer.commands._doors import (
    conclude,
    doors_argument,
    hosts_option,
    linked,
    show_table,
    site_of,
)


@click.command()
@doors_argument
@hosts_option
@click.option("-o", "--output", type=PATH, metavar="DIR", default="pulled", show_default=True, help="For the files.")
@click.option("--bundle", type=PATH, metavar="BUNDLE", help="Group by its models, instead of the site's or `learned`.")
@click.option("--weights", type=PATH, metavar="DIR", help="As for `build`.")
@click.option("--erase", is_flag=True, help="Erase from each door what has been fetched.")
def command(
    doors: tuple[str, ...], hosts: Path | None, output: Path, bundle: Path | None, weights: Path | None, erase: bool
) -> None:
    """Fetch new sightings and recorded clips, and group the pictures by likeness."""
    from doorface.bundle.archive import read_bundle
    from doorface.bundle.self_test import tested_profile
    from doorface_trainer.doors.pull import pull
    from doorface_trainer.site.building import grouping_profile
    from doorface_trainer.site.grouping import CONTACT_SHEET

    site, given = site_of(hosts, doors), tested_profile(read_bundle(bundle)) if bundle else None
    with linked(site, doors) as fleet:
        results, groups = pull(fleet, output, lambda: given or grouping_profile(site, weights), erase)
    if groups:
        show_table(("FOLDER", "PICTURES"), list(groups.items()))
        click.echo(f"See them all in {output / CONTACT_SHEET}\n")
    conclude(results)
