"""`doorface-train remove`"""

from pathlib import Path

import click

from doorface_trainer.commands._doors import (
    at_terminal,
    conclude_order,
    linked,
    say,
)
from doorface_trainer.commands._site import folder_option


@click.command()
@click.argument("person")
@folder_option
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@click.option("--erase-visits/--keep-visits", default=None, help="[default: ask at a terminal; otherwise keep]")
def command(person: str, folder: Path, yes: bool, erase_visits: bool | None) -> None:
    """Erase PERSON from every door for good, and delete their photos, face and name from the site folder."""
    from doorface.bundle.manifest import names
    from doorface.errors import DoorfaceError
    from doorface_trainer.doors.orders import identify, remove
    from doorface_trainer.site.folder import Site

    with linked(Site.open(folder)) as fleet:
        who = identify(fleet, person)
        if not yes:
            click.confirm(f"Erase {names([who])} everywhere, and delete their folder?", abort=True, err=True)
        if erase_visits is None:
            erase_visits = not yes and at_terminal() and click.confirm("Erase their visits too?", err=True)
        order = remove(fleet, who, erase_visits)
    if not order.unfinished:
        say(f"Deleted {who.name} from this folder. A copy of it follows when it next reaches a door.")
    conclude_order(order)
    if order.unfinished:
        raise DoorfaceError("the doors have erased them, but this folder has not; mend that, and run `apply`")
