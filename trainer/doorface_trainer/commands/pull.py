"""`doorface-train pull`"""

from pathlib import Path

import click

from doorface.bundle.archive import read_bundle
from doorface.bundle.self_test import tested_profile
from doorface.commands._group import PATH
from doorface.errors import DoorfaceError
from doorface.vision.model.profile import Profile
from doorface.vision.profiles import load_profile
from doorface_trainer.commands._doors import doors_argument, hosts_option
from doorface_trainer.profile_models import profile_models
from doorface_trainer.sync.grouping import group_pictures
from doorface_trainer.sync.hosts import read_hosts
from doorface_trainer.sync.pull import fetch, make_private_folder
from doorface_trainer.sync.remote import at_each
from doorface_trainer.sync.report import conclude, print_table
from doorface_trainer.weights import WeightsUnavailableError


@click.command()
@doors_argument
@hosts_option
@click.option("-o", "--output", type=PATH, metavar="DIR", default="pulled", show_default=True, help="For the files.")
@click.option("--bundle", type=PATH, metavar="BUNDLE", help="Group by its models, instead of the learned profile's.")
@click.option("--weights", type=PATH, metavar="DIR", help="As for `build`.")
@click.option("--erase", is_flag=True, help="Erase from each door what has been fetched.")
def command(
    doors: tuple[str, ...], hosts: Path | None, output: Path, bundle: Path | None, weights: Path | None, erase: bool
) -> None:
    """Fetch new sightings and recorded clips, and group the pictures by likeness."""
    site = read_hosts(hosts, doors)
    profile = tested_profile(read_bundle(bundle)) if bundle else _learned_profile(weights)
    make_private_folder(output)
    done, failed = at_each(site.doors, lambda door: fetch(door, output, erase), "Fetching")
    if groups := group_pictures(output, profile):
        print_table(("FOLDER", "PICTURES"), [(str(folder), str(count)) for folder, count in groups.items()])
        click.echo()
    conclude(site.doors, done, failed, "run the same command again once they are back")


def _learned_profile(weights: Path | None) -> Profile:
    try:
        return load_profile("learned", profile_models("learned", weights))
    except WeightsUnavailableError as error:
        raise DoorfaceError(
            "cannot download the networks that group faces; pass --bundle BUNDLE to use its own"
        ) from error
