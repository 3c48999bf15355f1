"""`doorface-train history`"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from doorface.commands._history import (
    check_erasure,
    chosen_filter,
    erase_options,
    inherited,
    print_visits,
    with_filters,
)
from doorface.errors import DoorfaceError
from doorface_trainer.commands._doors import conclude, door_progress, hosts_option
from doorface_trainer.commands._site import folder_option, say

if TYPE_CHECKING:
    from doorface_trainer.site.folder import Site
    from doorface_trainer.sync.hosts import Door


@with_filters
@click.group(invoke_without_command=True)
@folder_option
@hosts_option
@click.option("--door", "doors", multiple=True, metavar="ID", help="Only this door's visits. Can be repeated.")
@click.option("--offline", is_flag=True, help="Ask no door; show what the site folder already has.")
@click.pass_context
def command(
    context: click.Context, /, folder: Path, hosts: Path | None, doors: Sequence[str], offline: bool, **options: Any
) -> None:
    """Gather every door's visits into the site folder, and list them."""
    if context.invoked_subcommand:
        return
    from doorface_trainer.site.history import check_doors, gather, person_ids, site_history
    from doorface_trainer.sync.remote import at_each
    from doorface_trainer.tables import table

    wanted = chosen_filter(options, doors)
    site, listed = _open(folder, hosts)
    check_doors(site, listed, doors)
    asked = [] if offline else [door for door in listed if not doors or door.name in doors]
    with door_progress() as progress:
        _, failed = at_each(asked, lambda door: gather(site, door), "Gathering", progress)
    for door, cause in failed.items():
        say(f"{door.name}: {cause}")
    if wanted.people:
        wanted = replace(wanted, people=person_ids(site, wanted.people))
    with site_history(site) as history:
        print_visits(history, wanted, options, table)
    if failed:
        raise DoorfaceError(f"{len(failed)} of {len(asked)} doors did not answer, so their latest visits are missing")


@command.command()
@erase_options
@folder_option
@hosts_option
@click.pass_context
def erase(context: click.Context, /, person: str | None, everything: bool, **_: Any) -> None:
    """Erase the visits of PERSON (a name or an id) from the site folder and from every door."""
    from doorface_trainer.site.history import erase_at_door, erase_in_site, gather, person_ids
    from doorface_trainer.sync.outcomes import outcomes
    from doorface_trainer.sync.remote import at_each

    check_erasure(person, everything)
    site, doors = _open(inherited(context, "folder"), inherited(context, "hosts"))
    with door_progress() as progress:
        # The name may be known only to the doors so far.
        at_each(doors, lambda door: gather(site, door), "Gathering", progress)
        ids = person_ids(site, [person]) if person else None
        erased = erase_in_site(site, ids)
        done, failed = at_each(doors, lambda door: erase_at_door(door, ids), "Erasing", progress)
    click.echo(f"Erased {erased} visit(s) from the site folder.\n")
    # The name is gone from the site now, but the id still works.
    again = ids[0] if ids else "--all"
    conclude(outcomes(doors, done, failed), f"run `doorface-train history erase {again}` once they are back")


def _open(folder: Path, hosts: Path | None) -> "tuple[Site, Sequence[Door]]":
    from doorface_trainer.site.folder import Site
    from doorface_trainer.sync.hosts import read_hosts

    if hosts:
        return Site(hosts.absolute().parent), read_hosts(hosts, ()).doors
    site = Site.open(folder)
    return site, site.hosts().doors
