"""`doorface accept-scene`"""

from pathlib import Path

import click

from doorface.commands._options import state_dir_option


@click.command()
@state_dir_option
def command(state_dir: Path) -> None:
    """Take what the camera now shows for the doorway, after moving it."""
    from doorface.store.owner import become_owner
    from doorface.store.scene import accept_scene

    become_owner(state_dir)
    click.echo(accept_scene(state_dir))
