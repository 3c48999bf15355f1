"""`doorface-train keys`"""

from pathlib import Path

import click

from doorface.commands._group import PATH
from doorface.errors import DoorfaceError
from doorface_trainer.commands._doors import (
    WHEN_LINKED,
    conclude,
    doors_argument,
    hosts_option,
    linked,
    show_table,
    site_of,
)


@click.group()
def command() -> None:
    """List, add and remove technicians' ssh keys at the doors."""


@command.command("list")
@doors_argument
@hosts_option
def list_(doors: tuple[str, ...], hosts: Path | None) -> None:
    """Show each door's keys."""
    from doorface_trainer.doors.keys import list_keys

    with linked(site_of(hosts, doors), doors) as fleet:
        found, failed = list_keys(fleet)
    rows = [
        (door.name, key.fingerprint, key.comment + " (yours)" * (key.fingerprint == each.own))
        for door, each in found.items()
        for key in each.keys
    ]
    show_table(("DOOR", "KEY", "COMMENT"), rows + [(door.name, "FAILED", cause) for door, cause in failed.items()])
    if failed:
        raise DoorfaceError(f"{len(failed)} of {len(found) + len(failed)} doors failed")


@command.command()
@click.argument("file", metavar="FILE.pub", type=PATH)
@doors_argument
@hosts_option
def add(file: Path, doors: tuple[str, ...], hosts: Path | None) -> None:
    """Let a colleague's key run `doorface sync`, and nothing else."""
    from doorface_trainer.doors.keys import add_keys
    from doorface_trainer.site.public_keys import read_keys

    if not (keys := read_keys(file)):
        raise DoorfaceError(f"{file} holds no key")
    with linked(site_of(hosts, doors), doors) as fleet:
        results = add_keys(fleet, keys)
    conclude(results, WHEN_LINKED)


@command.command()
@click.argument("key")
@doors_argument
@hosts_option
def remove(key: str, doors: tuple[str, ...], hosts: Path | None) -> None:
    """Remove KEY: a .pub file, a fingerprint or a key's comment. Your own is refused."""
    from doorface_trainer.doors.keys import remove_key

    with linked(site_of(hosts, doors), doors) as fleet:
        results = remove_key(fleet, key)
    conclude(results, f"the key still works there; {WHEN_LINKED}")
