"""`doorface-train replace`"""

from pathlib import Path

import click

from doorface.errors import DoorfaceError
from doorface_trainer.commands._doors import yes_option
from doorface_trainer.commands._host_key import host_key_option, vouch_for
from doorface_trainer.commands._site import folder_option, run_apply, say


@click.command()
@click.argument("door_id", metavar="DOOR")
@click.option("--admin", metavar="USER@HOST", help="Your own login there, with sudo, to restore the whole config.")
@host_key_option
@folder_option
@yes_option
def command(door_id: str, admin: str | None, host_key: str | None, folder: Path, yes: bool) -> None:
    """Give a newly installed DOOR all that the dead one had: settings, keys, revocations and people."""
    from doorface_trainer.site.door_configs import restore_settings
    from doorface_trainer.site.doors import find_door
    from doorface_trainer.site.folder import Site
    from doorface_trainer.sync.keys import add_keys, saved_keys

    site = Site.open(folder)
    door, hosts = find_door(site, door_id), site.hosts([door_id])
    vouch_for(door, host_key)
    settings = restore_settings(site, door, admin)
    say(
        f"Settings restored: {', '.join(settings.restored) or 'none'}"
        + (f"; {settings.problem}" if settings.problem else "")
    )
    key_results = add_keys(keys, hosts) if (keys := saved_keys(hosts)) else []
    for result in key_results:
        say(f"Colleagues' keys: {result.detail}")
    run_apply(site, [door_id], yes)
    say("The site keeps no secret of a door. If its event secret is new, give that to the hub's unlock automation.")
    if settings.differing:
        raise DoorfaceError(
            f"the door differs from {site.door_config(door.name)} in {', '.join(settings.differing)}; run this again"
            " with --admin USER@HOST, give that file to the installer with --config,"
            " or delete it to keep what the door has"
        )
    if not all(result.is_ok for result in key_results):
        raise DoorfaceError("the colleagues' keys were not added")
