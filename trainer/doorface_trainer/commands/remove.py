"""`doorface-train remove`"""

from pathlib import Path

import click

from doorface_trainer.commands._doors import conclude, door_progress
from doorface_trainer.commands._site import folder_option, say


@click.command()
@click.argument("person")
@folder_option
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def command(person: str, folder: Path, yes: bool) -> None:
    """Revoke PERSON at every door, and delete their photos and face from the site folder."""
    from doorface.names import printable
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.people import find_person
    from doorface_trainer.site.removing import remove_person

    site = Site.open(folder)
    found = find_person(site, person)
    if not yes:
        click.confirm(
            printable(f"Erase {found.person.name} everywhere, and delete {found.path}?"), abort=True, err=True
        )
    with door_progress() as progress:
        removal = remove_person(site, found.person.id, progress)
    say(f"Deleted {found.path}. Copies of the site folder still have it.")
    conclude(removal.results, "run `doorface-train apply` once they are back")
