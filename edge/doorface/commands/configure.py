"""`doorface configure`"""

import sys

import click


@click.command(hidden=True)
@click.option("--service", default="doorface", help="The name of the door's unit and user.")
@click.option("--show", is_flag=True, help="Print the config instead.")
def command(service: str, show: bool) -> None:
    """Check the config on standard input, put it in place and restart the door. `doorface-train replace` runs this."""
    from doorface.service.configure import configure
    from doorface.service.installed import InstalledDoor

    door = InstalledDoor.of_service(service)
    if show:
        sys.stdout.buffer.write(door.config.read_bytes())
    else:
        configure(door, sys.stdin.buffer)
