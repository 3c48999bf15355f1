"""`doorface-train add-door`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorface.commands._group import PATH
from doorface_trainer.commands._doors import (
    say,
)
from doorface_trainer.commands._host_key import host_key_option, vouch_for
from doorface_trainer.commands._site import folder_option

if TYPE_CHECKING:
    from doorface_trainer.site.folder import Site


@click.command()
@click.argument("door_id", metavar="ID")
@click.argument("host", required=False)
@click.option("--camera", metavar="SOURCE", help="For a door that the console runs on this machine, or its new camera.")
@click.option("--config", type=PATH, metavar="FILE", help="For a door that you run by hand on this machine.")
@click.option("--person", "people", multiple=True, help="Someone whom it gets; may be repeated.  [default: everyone]")
@host_key_option
@folder_option
def command(
    door_id: str,
    host: str | None,
    camera: str | None,
    config: Path | None,
    people: tuple[str, ...],
    host_key: str | None,
    folder: Path,
) -> None:
    """Add the door with device id ID to the site. Without a HOST it is on this machine, and needs no ssh."""
    from doorface_trainer.doors.adopting import check_device_id
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.hosts_editing import add_door, forget_door

    if host and config:
        raise click.UsageError("--config is for a door on this machine, which has no HOST")
    if camera is not None:
        if host or config:
            raise click.UsageError("--camera is for a door on this machine, which has no HOST or --config")
        is_empty = folder.is_dir() and not any(folder.iterdir())
        _add_own_door(Site(folder.absolute()) if is_empty else Site.open(folder), door_id, camera, people)
        return
    site = Site.open(folder)
    door = add_door(site, door_id, host, people or None, config)
    try:
        vouch_for(door, host_key)
        check_device_id(site, door)
    except BaseException:
        forget_door(site, door_id)
        raise
    say(f"Added {door_id}; `doorface-train apply` gives it its people.")


def _add_own_door(site: "Site", door_id: str, camera: str, people: tuple[str, ...]) -> None:
    """Adds a door on this machine. It is kept even if the camera gives no picture, which may be switched off."""
    from doorface_trainer.doors.cameras.addresses import pasted_source
    from doorface_trainer.doors.cameras.trial import try_stream
    from doorface_trainer.doors.own_doors import own_doors, set_camera
    from doorface_trainer.site.hosts_editing import set_door_people

    source, is_new = pasted_source(camera), door_id not in [each.name for each in own_doors(site)]
    # A running door holds its camera, and most of a board's own open only once.
    trial = try_stream(source, None) if is_new or "://" in source.name else None
    with site.editing():
        set_camera(site, door_id, source)
        if people:
            set_door_people(site, door_id, people)
    say(f"Added {door_id}; `doorface-train console` runs it." if is_new else f"{door_id} has its new camera.")
    if trial and trial.problem:
        say(f"Warning: {source.name} gives no picture: {trial.problem}. To change the address, run this again.")
