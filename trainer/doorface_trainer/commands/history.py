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
from doorface_trainer.commands._doors import (
    conclude_order,
    hosts_option,
    linked,
    say,
    site_of,
)
from doorface_trainer.commands._site import folder_option

if TYPE_CHECKING:
    from doorface_trainer.site.folder import Site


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
    from doorface_trainer.doors.visits import gather_all
    from doorface_trainer.evaluate.tables import table
    from doorface_trainer.site.history import check_doors, former_people, site_history
    from doorface_trainer.site.members import find_person, read_people
    from doorface_trainer.site.review import amendments

    wanted, site = chosen_filter(options, doors), _site(folder, hosts)
    check_doors(site, doors)
    with linked(site) as fleet:
        asked = [] if offline else [door for door in fleet.doors if not doors or door.name in doors]
        failed = gather_all(fleet, asked) if asked else {}
    for door, cause in failed.items():
        say(f"{door.name}: {cause}")
    wanted = replace(wanted, people=[find_person(site, word, former_people(site)).id for word in wanted.people])
    with site_history(site) as history:
        print_visits(history, amendments(site, read_people(site).members), wanted, options, table)
    if failed:
        raise DoorfaceError(f"{len(failed)} of {len(asked)} doors did not answer, so their latest visits are missing")


@command.command()
@erase_options
@folder_option
@hosts_option
@click.pass_context
def erase(context: click.Context, /, person: str | None, everything: bool, **_: Any) -> None:
    """Erase the visits of PERSON (a name or an id) from the site folder and from every door."""
    from doorface_trainer.doors.orders import erase_visits, identify
    from doorface_trainer.doors.visits import gather_all
    from doorface_trainer.site import history

    check_erasure(person, everything)
    with linked(_site(inherited(context, "folder"), inherited(context, "hosts"))) as fleet:
        # The name may be known only to the doors' histories so far.
        gather_all(fleet, fleet.doors)
        order = erase_visits(fleet, identify(fleet, person, with_former=True) if person else None)
    click.echo(f"Erased {history.erase_visits(fleet.site)} visit(s) from the site folder.\n")
    conclude_order(order)


def _site(folder: Path, hosts: Path | None) -> "Site":
    from doorface_trainer.site.folder import Site

    return site_of(hosts) if hosts else Site.open(folder)
