"""`doorface-train add-door`"""

from pathlib import Path

import click

from doorface.commands._group import PATH
from doorface_trainer.commands._doors import (
    say,
)
from doorface_trainer.commands._host_key import host_key_option, vouch_for
from doorface_trainer.commands._site import folder_option


@click.command()
@click.argument("door_id", metavar="ID")
@click.argument("host", required=False)
@click.option("--config", type=PATH, metavar="FILE", help="For a door that you run by hand on this machine.")
@click.option("--person", "people", multiple=True, help="Someone whom it gets; may be repeated.  [default: everyone]")
@host_key_option
@folder_option
def command(
    door_id: str, host: str | None, config: Path | None, people: tuple[str, ...], host_key: str | None, folder: Path
) -> None:
    """Add the door with device id ID to the site. Without a HOST it is on this machine, and needs no ssh."""
    from doorface_trainer.doors.adopting import check_device_id
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.hosts_editing import add_door, forget_door

    if host and config:
        raise click.UsageError("--config is for a door on this machine, which has no HOST")
    site = Site.open(folder)
    door = add_door(site, door_id, host, people or None, config)
    try:
        vouch_for(door, host_key)
        check_device_id(site, door)
    except BaseException:
        forget_door(site, door_id)
        raise
    say(f"Added {door_id}; `doorface-train apply` gives it its people.")
