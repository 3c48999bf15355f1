"""`doorface-train keys`"""

from pathlib import Path

import click

from doorface.commands._group import PATH
from doorface.errors import DoorfaceError
from doorface_trainer.commands._doors import conclude, door_progress, doors_argument, hosts_option, show_table


@click.group()
def command() -> None:
    """List, add and remove technicians' ssh keys at the doors."""


@command.command("list")
@doors_argument
@hosts_option
def list_(doors: tuple[str, ...], hosts: Path | None) -> None:
    """Show each door's keys."""
    from doorface_trainer.sync.hosts import read_hosts
    from doorface_trainer.sync.keys import list_keys

    with door_progress() as progress:
        found, failed = list_keys(read_hosts(hosts, doors), progress)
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
    from doorface_trainer.sync.hosts import read_hosts
    from doorface_trainer.sync.keys import add_keys, read_keys

    if not (keys := read_keys(file)):
        raise DoorfaceError(f"{file} holds no key")
    with door_progress() as progress:
        results = add_keys(keys, read_hosts(hosts, doors), progress)
    conclude(results)


@command.command()
@click.argument("key")
@doors_argument
@hosts_option
def remove(key: str, doors: tuple[str, ...], hosts: Path | None) -> None:
    """Remove KEY: a .pub file, a fingerprint or a key's comment. Your own is refused."""
    from doorface_trainer.sync.hosts import read_hosts
    from doorface_trainer.sync.keys import remove_key

    with door_progress() as progress:
        results = remove_key(key, read_hosts(hosts, doors), progress)
    conclude(results, "the key still works there; run the same command again once they are back")
