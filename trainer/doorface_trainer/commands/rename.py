"""`doorface-train rename`"""

from pathlib import Path

import click

from doorface_trainer.commands._doors import (
    say,
)
from doorface_trainer.commands._site import folder_option


@click.command()
@click.argument("person")
@click.argument("name")
@folder_option
def command(person: str, name: str, folder: Path) -> None:
    """Call PERSON by a new NAME. They keep their id, visits and doors."""
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.following import rename
    from doorface_trainer.site.members import find_person

    site = Site.open(folder)
    say(f"Renamed to {rename(site, find_person(site, person).id, name).name}; `doorface-train apply` tells the doors.")
