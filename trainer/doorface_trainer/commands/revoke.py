"""`doorface-train revoke`"""

from pathlib import Path

import click

from doorface_trainer.commands._doors import (
    conclude_order,
    doors_argument,
    hosts_option,
    linked,
    say,
    site_of,
)


@click.command()
@click.argument("person")
@doors_argument
@hosts_option
def command(person: str, doors: tuple[str, ...], hosts: Path | None) -> None:
    """Erase PERSON from every door, and suspend them through the broker at any that cannot be reached."""
    from doorface.access.log import NobodyCalled
    from doorface.bundle.manifest import names
    from doorface_trainer.doors.orders import guess, identify, revoke

    with linked(site_of(hosts, doors), doors) as fleet:
        try:
            who = identify(fleet, person)
        except NobodyCalled:
            if not (guessed := guess(fleet, person)):
                raise
            say(f"No door that answered knows anybody called {person!r}: check the spelling.")
            who = guessed
        conclude_order(revoke(fleet, who))
    click.echo(f"This workstation still has any folder, bundles and pulled pictures of {names([who])}.", err=True)
