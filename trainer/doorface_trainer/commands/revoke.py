"""`doorface-train revoke`"""

from pathlib import Path

import click

from doorface_trainer.commands._doors import conclude, door_progress, doors_argument, hosts_option
from doorface_trainer.commands._site import people_beside, site_beside


@click.command()
@click.argument("person")
@doors_argument
@hosts_option
def command(person: str, doors: tuple[str, ...], hosts: Path | None) -> None:
    """Erase PERSON from every door, and suspend them through the broker at any that cannot be reached."""
    from doorface.bundle.manifest import names
    from doorface_trainer.site.removing import last_bundle
    from doorface_trainer.sync.hosts import read_hosts
    from doorface_trainer.sync.identify import identify
    from doorface_trainer.sync.removal import revoke

    chosen = read_hosts(hosts, doors)
    who, is_known = identify(person, chosen, people_beside(chosen))
    with door_progress() as progress:
        removal = revoke(who, chosen, last_bundle(site) if (site := site_beside(chosen)) else None, progress=progress)
    if not is_known:
        click.echo(f"No door that answered knows anybody called {person!r}: check the spelling.", err=True)
    if removal.unrecorded:
        click.echo(f"This workstation will not remember the revocation: {removal.unrecorded}", err=True)
    conclude(removal.results, f"run the same command again once they are back, to erase {names([who])}")
    click.echo(f"This workstation still has any folder, bundles and pulled pictures of {names([who])}.", err=True)
