"""`doorface-train replace`"""

from pathlib import Path

import click

from doorface.errors import DoorfaceError
from doorface_trainer.commands._doors import (
    linked,
    say,
    yes_option,
)
from doorface_trainer.commands._host_key import host_key_option, vouch_for
from doorface_trainer.commands._site import folder_option, run_apply


@click.command()
@click.argument("door_id", metavar="DOOR")
@click.option("--admin", metavar="USER@HOST", help="Your own login there, with sudo, to restore the whole config.")
@host_key_option
@folder_option
@yes_option
def command(door_id: str, admin: str | None, host_key: str | None, folder: Path, yes: bool) -> None:
    """Give a newly installed DOOR all that the dead one had: settings, keys, revocations and people."""
    from doorface_trainer.doors.configs import restore_settings
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.hosts_editing import find_door

    site = Site.open(folder)
    vouch_for(door := find_door(site, door_id), host_key)
    with linked(site, [door_id]) as fleet:
        fleet.catch_up(doors=fleet.all_doors)
        settings = restore_settings(fleet.contact(door), admin)
        restored = f"Settings restored: {', '.join(settings.restored) or 'none'}"
        say(f"{restored}; {settings.problem}" if settings.problem else restored)
        run_apply(fleet, yes)
    say("The site keeps no secret of a door. If its event secret is new, give that to the hub's unlock automation.")
    if settings.differing:
        raise DoorfaceError(
            f"the door differs from {site.door_config(door.name)} in {', '.join(settings.differing)}; run this again"
            " with --admin USER@HOST, give that file to the installer with --config,"
            " or delete it to keep what the door has"
        )
