"""What the commands that work on a site folder share."""

from typing import TYPE_CHECKING

import click

from doorface.commands._group import PATH
from doorface.errors import DoorfaceError
from doorface.files.names import printable
from doorface_trainer.commands._doors import at_terminal, carry_out, conclude, say

if TYPE_CHECKING:
    from doorface_trainer.doors.adopting import Adoption
    from doorface_trainer.doors.fleet import Fleet
    from doorface_trainer.site.folder import Site

folder_option = click.option(
    "-C", "--folder", type=PATH, metavar="DIR", default=".", help="The site folder.  [default: the current one]"
)


def run_apply(
    fleet: "Fleet", yes: bool, dry_run: bool = False, force: bool = False, canary_s: int | None = None
) -> None:
    """Sends what waits in the log, learns from visits, builds, shows the plan, asks, and rolls out."""
    from doorface.bundle.manifest import names
    from doorface_trainer.doors.plan import plan_site
    from doorface_trainer.doors.standing import read_standing
    from doorface_trainer.enrol.summary import describe
    from doorface_trainer.site.settings import read_settings

    site = fleet.site
    if not dry_run:
        fleet.catch_up(doors=fleet.all_doors)
        _send_waiting(fleet)
        # A fault in it stops the build too, and is reported once.
        read_settings(site)
        _learn(fleet)
    plan = plan_site(fleet, force)
    assert plan.site_offer
    click.echo("\n".join([*describe(plan.site_offer.outcome), f"The report is {site.report}"]), err=True)
    if unseen := [
        each.person for each in plan.site_offer.members if not each.folder.sources and each.logged_rules is not None
    ]:
        say(f"No pictures here of {names(unseen)}, whom the doors keep as they are. `remove` takes a person out.")
    if not fleet.doors:
        raise DoorfaceError(f"built {site.bundle}, but {site.hosts_file} lists no doors; add one with `add-door`")
    for door in fleet.doors:
        if read_standing(site, door.name).awaits_settings:
            say(f"{door.name} may lack settings of the door that it replaces; see `doorface-train replace {door.name}`")
    try:
        carry_out(plan, yes, dry_run, canary_s)
    finally:
        if not dry_run:
            # What was learned is checked against the faces that have just been sent, and added to them.
            _learn(fleet, is_gathered=True)


def _learn(fleet: "Fleet", is_gathered: bool = False) -> None:
    """Learns from visits, and sends the result. A fault is reported, and does not stop the rollout."""
    from doorface_trainer.doors.learning import learn_from_doors
    from doorface_trainer.site.learning import learn

    try:
        for person, count in (learn(fleet.site, {}) if is_gathered else learn_from_doors(fleet)).items():
            say(f"Learned {count} picture(s) of {person.name} from their visits; see {fleet.site.learned / person.id}")
    except (DoorfaceError, OSError) as error:
        say(f"Could not learn from visits: {error}")
    _send_waiting(fleet)


def _send_waiting(fleet: "Fleet") -> None:
    from doorface_trainer.doors.orders import send_waiting

    for door, line in send_waiting(fleet).items():
        say(f"{door.name}: {line}")


def offer_to_erase_guests(fleet: "Fleet", erase: bool | None, dry_run: bool) -> None:
    """With no answer given and no terminal to ask, it only says who has expired."""
    from doorface_trainer.doors.orders import erase_guest, expired_guests

    fleet.catch_up(doors=fleet.all_doors)
    for guest in expired_guests(fleet):
        fact = printable(f"The stay of {guest.person.name} has ended ({guest.rules.describe()}).")
        is_asked = erase is None and not dry_run and at_terminal()
        is_agreed = click.confirm(f"{fact} Erase them from the doors?", True, err=True) if is_asked else erase
        if is_agreed and not dry_run:
            for result in erase_guest(fleet, guest).results:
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
