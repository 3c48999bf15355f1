"""`doorface-train pull`"""

from pathlib import Path

import click

from doorface.commands._group import PATH
from doorface_trainer.commands._doors import conclude, door_progress, doors_argument, hosts_option, show_table
from doorface_trainer.commands._site import people_beside, site_beside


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
    from doorface_trainer.site.building import grouping_profile
    from doorface_trainer.site.pulled import pull
    from doorface_trainer.sync.grouping import CONTACT_SHEET
    from doorface_trainer.sync.hosts import read_hosts

    chosen, given = read_hosts(hosts, doors), tested_profile(read_bundle(bundle)) if bundle else None
    with door_progress() as progress:
        pulled = pull(
            chosen,
            output,
            lambda: given or grouping_profile(site_beside(chosen), weights),
            erase,
            progress,
            people_beside(chosen),
        )
    if pulled.groups:
        show_table(("FOLDER", "PICTURES"), list(pulled.groups.items()))
        click.echo(f"See them all in {output / CONTACT_SHEET}\n")
    conclude(pulled.results)
