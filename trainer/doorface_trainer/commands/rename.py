"""`doorface-train rename`"""

from pathlib import Path

import click

from doorface_trainer.commands._site import folder_option, say


@click.command()
@click.argument("person")
@click.argument("name")
@folder_option
def command(person: str, name: str, folder: Path) -> None:
    """Call PERSON by a new NAME. They keep their id, visits and doors."""
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.people import rename_person

    say(f"Renamed to {rename_person(Site.open(folder), person, name).name}; `doorface-train apply` tells the doors.")
