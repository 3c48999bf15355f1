"""What the commands that work on a site folder share."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from doorface.commands._group import PATH
from doorface.errors import DoorfaceError
from doorface_trainer.commands._doors import agree, at_terminal, conclude, conclude_rollout, door_progress

if TYPE_CHECKING:
    from doorface.vision.model.events import Person
    from doorface_trainer.site.adopting import Adoption
    from doorface_trainer.site.folder import Site
    from doorface_trainer.sync.hosts import Hosts

folder_option = click.option(
    "-C", "--folder", type=PATH, metavar="DIR", default=".", help="The site folder.  [default: the current one]"
)


def site_beside(hosts: "Hosts") -> "Site | None":
    """The site folder whose hosts file this is."""
    from doorface_trainer.site.folder import Site

    site = Site.find(hosts.file.parent)
    return site if site and site.hosts_file == hosts.file.absolute() else None


def people_beside(hosts: "Hosts") -> list["Person"]:
    """The people whose ids the site has noted. A fault in their folders must not hold up a revocation."""
    from doorface_trainer.enrol.people import ID_FILE
    from doorface_trainer.site.people import person_folders

    with suppress(DoorfaceError, OSError):
        if site := site_beside(hosts):
            return [folder.person for folder in person_folders(site) if (folder.path / ID_FILE).exists()]
    return []


def run_apply(
    site: "Site",
    doors: Sequence[str] = (),
    yes: bool = False,
    dry_run: bool = False,
    force: bool = False,
    canary_s: int | None = None,
) -> None:
    """Finishes removals, builds, shows the plan, asks, and pushes."""
    from doorface_trainer.enrol.summary import describe
    from doorface_trainer.site.apply import apply_plan, finish_removals, plan_site
    from doorface_trainer.site.confirmed import read_confirmed

    if not dry_run:
        with door_progress() as progress:
            removals = finish_removals(site, progress)
        for result in (result for removal in removals for result in removal.results):
            say(f"{result.door.name}: {result.detail}")
    with door_progress() as progress:
        plan = plan_site(site, doors, force, progress)
    click.echo("\n".join([*describe(plan.outcome), f"The report is {site.report}"]), err=True)
    if not plan.push.hosts.doors:
        raise DoorfaceError(f"built {site.bundle}, but {site.hosts_file} lists no doors; add one with `add-door`")
    if agree(plan.push, dry_run, yes):
        with door_progress() as progress:
            results = apply_plan(site, plan, canary_s, progress)
        for name, confirmed in read_confirmed(site).items():
            if confirmed.awaits_settings:
                say(f"{name} lacks settings of the door that it replaces; see `doorface-train replace {name}`")
        conclude_rollout(results, canary_s)


def offer_to_erase_guests(site: "Site", erase: bool | None, dry_run: bool) -> None:
    """With no answer given and no terminal to ask, it only says who has expired."""
    from doorface.names import printable
    from doorface_trainer.site.removing import erase_guest, expired_guests

    for guest in expired_guests(site):
        fact = printable(f"The stay of {guest.person.name} has ended ({guest.rules.describe()}).")
        is_asked = erase is None and not dry_run and at_terminal()
        is_agreed = click.confirm(f"{fact} Erase them from the doors?", True, err=True) if is_asked else erase
        if is_agreed and not dry_run:
            with door_progress() as progress:
                removal = erase_guest(site, guest.person.id, progress)
            for result in removal.results:
                say(f"{result.door.name}: {result.detail}")
        elif not is_asked:
            say(f"{fact} The doors still know them; `apply --erase-expired` erases them.")


def conclude_adoption(site: "Site", adoption: "Adoption") -> None:
    from doorface.bundle.manifest import names
    from doorface_trainer.site.settings import read_settings

    settings = read_settings(site)
    say(f"{site.folder} is the folder of the site {settings.name!r}." if settings.name else f"{site.folder} is a site.")
    if adoption.recovered:
        say(f"Carried over without photos: {names(adoption.recovered)}")
    if adoption.has_recovered_strangers:
        say("Carried over without photos: the marked strangers")
    if adoption.results:
        conclude(adoption.results, "run the same command again once that is mended")


def say(line: str) -> None:
    from doorface.names import printable

    click.echo(printable(line), err=True)
