"""`doorface-train guest`"""

from pathlib import Path

import click

from doorface_trainer.commands._doors import (
    linked,
    yes_option,
)
from doorface_trainer.commands._site import folder_option, run_apply


@click.command()
@click.argument("person")
@click.option("--from", "start", metavar="DATE", help="Such as 2027-01-08, or '2027-01-08 14:00'.  [default: at once]")
@click.option("--until", metavar="DATE", required=True, help="A date includes that whole day.")
@click.option("--hours", multiple=True, help="Such as 'Sat-Sun 10:00-18:00'; may be repeated.  [default: as before]")
@folder_option
@yes_option
def command(person: str, start: str | None, until: str, hours: tuple[str, ...], folder: Path, yes: bool) -> None:
    """Give PERSON new dates and apply them. A guest who was erased is back."""
    from datetime import datetime, timezone

    from doorface.bundle.rules import Rules
    from doorface.errors import DoorfaceError
    from doorface_trainer.doors.orders import identify
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.people import member_with_folder, set_rules

    with linked(site := Site.open(folder)) as fleet:
        member = member_with_folder(site, identify(fleet, person).id)
        rules = Rules(start, until, hours or member.folder.rules.hours)
        if rules.has_expired(datetime.now(timezone.utc), member.zone):
            raise DoorfaceError(f"--until {rules.until} has already passed")
        set_rules(site, member.person.id, rules)
        run_apply(fleet, yes)
