"""`doorface-train init`"""

from pathlib import Path

import click

from doorface.commands._group import PATH
from doorface_trainer.commands._doors import (
    linked,
)
from doorface_trainer.commands._options import models_option, weights_option
from doorface_trainer.commands._site import conclude_adoption


@click.command()
@click.argument("folder", type=PATH, default=".")
@click.option("--name", "--site", help="The site's name.  [default: the doors' own, or home]")
@click.option("--profile", help="As for `build`.  [default: the doors' own, or learned]")
@weights_option
@models_option
@click.option("--people", type=PATH, metavar="DIR", help="A people folder to copy in.")
@click.option("--strangers", type=PATH, metavar="DIR", help="A folder of marked strangers to copy in.")
@click.option("--hosts", type=PATH, metavar="FILE", envvar="DOORFACE_HOSTS", help="A hosts file to copy in.")
@click.option("--bundle", type=PATH, metavar="BUNDLE", help="The bundle in use, if no door can be reached.")
def command(
    folder: Path,
    name: str | None,
    profile: str | None,
    weights: Path | None,
    models: Path | None,
    people: Path | None,
    strangers: Path | None,
    hosts: Path | None,
    bundle: Path | None,
) -> None:
    """Make FOLDER a site: a new one, or one of the people and doors that you have."""
    from doorface.bundle.archive import Archive
    from doorface_trainer.doors.adopting import adopt
    from doorface_trainer.site.copying import copy_in
    from doorface_trainer.site.settings import create_site

    site = create_site(folder, name, profile, weights, models)
    copy_in(site, people, strangers, hosts)
    with linked(site) as fleet:
        conclude_adoption(site, adopt(fleet, Archive.open(bundle) if bundle else None))
