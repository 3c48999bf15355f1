"""`--door`, which aims a command at one of this machine's doors."""

from contextlib import suppress

import click

from doorface.errors import DoorfaceError
from doorface.service.config import load_settings
from doorface.service.installed import InstalledDoor, installed_doors


def _choose(context: click.Context, _option: click.Parameter, name: str | None) -> None:
    """Makes the door's config, or else its store, the command's default."""
    door = _find(name) if name else InstalledDoor.of_user()
    if name or door.name:
        takes_config = any(each.name == "config" for each in context.command.params)
        context.default_map = {"config": door.config} if takes_config else {"state_dir": door.state_dir}
    elif not context.command.hidden:
        context.call_on_close(lambda: _name_the_others(context))


def _find(name: str) -> InstalledDoor:
    doors = installed_doors()
    ids = {_device_id(door): door for door in doors} | {door.name: door for door in doors if door.name}
    if name not in ids:
        known = f"its doors are {', '.join(ids)}" if ids else "none is installed"
        raise DoorfaceError(f"this machine has no door {name!r}; {known}")
    return ids[name]


def _device_id(door: InstalledDoor) -> str:
    with suppress(DoorfaceError):  # `check` must reach a door whose config is broken.
        return load_settings(door.config, {}).door
    return door.name or door.service


def _name_the_others(context: click.Context) -> None:
    """Says that the board has other doors, so that nobody takes a revocation at one for a revocation at all."""
    first = InstalledDoor()
    is_aimed = context.params.get("config") or context.params.get("state_dir") not in (None, first.state_dir)
    if not is_aimed and (others := [door.name for door in installed_doors() if door != first]):
        options = " or ".join(f"--door {name}" for name in others)
        click.echo(f"Without --door, a command reaches only this machine's first door; see also {options}.", err=True)


door_option = click.option(
    "--door",
    metavar="ID",
    is_eager=True,
    expose_value=False,
    callback=_choose,
    help="Which of this machine's doors.  [default: the first]",
)
