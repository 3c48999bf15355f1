"""`doorface-train recover`"""

from pathlib import Path

import click

from doorface.commands._group import PATH
from doorface_trainer.commands._doors import (
    linked,
)
from doorface_trainer.commands._site import conclude_adoption, folder_option


@click.command()
@click.argument("doors", metavar="HOST...", nargs=-1, required=True)
@folder_option
@click.option("--ssh-config", type=PATH, metavar="FILE", help="To use instead of your own ssh config.")
def command(doors: tuple[str, ...], folder: Path, ssh_config: Path | None) -> None:
    """Make a working site from doors alone: their people, marked strangers, revocations and settings."""
    from doorface_trainer.doors.adopting import adopt, list_doors
    from doorface_trainer.site.hosts_editing import editing_hosts
    from doorface_trainer.site.settings import create_site, path_in

    site = create_site(folder)
    if ssh_config:
        with editing_hosts(site) as document:
            document["ssh_config"] = path_in(site, ssh_config)
    with linked(site, doors) as fleet:
        list_doors(fleet)
    with linked(site) as fleet:
        conclude_adoption(site, adopt(fleet))
