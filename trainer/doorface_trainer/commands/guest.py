"""`doorface-train guest`"""

from pathlib import Path

import click

from doorface_trainer.commands._doors import yes_option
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
    from datetime import datetime

    from doorface.bundle.rules import Rules, read_rules
    from doorface.errors import DoorfaceError
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.people import find_person, set_rules

    site = Site.open(folder)
    rules = Rules(start, until, hours or read_rules(find_person(site, person).path).hours)
    if rules.has_expired(datetime.now()):
        raise DoorfaceError(f"--until {rules.until} has already passed")
    set_rules(site, person, rules)
    run_apply(site, yes=yes)
