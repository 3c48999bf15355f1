"""`doorface-train rollback`"""

from pathlib import Path

import click

from doorface_trainer.commands._doors import conclude, door_progress, doors_argument, hosts_option
from doorface_trainer.commands._site import site_beside


@click.command()
@click.argument("bundle", required=False)
@doors_argument
@hosts_option
def command(bundle: str | None, doors: tuple[str, ...], hosts: Path | None) -> None:
    """Return the doors that run BUNDLE (a file or an id) to the one before. Other doors stay as they are.

    In a site folder, BUNDLE is by default the one last applied.
    """
    from doorface.bundle.archive import Archive
    from doorface.bundle.manifest import BUNDLE_ID
    from doorface_trainer.site.apply import roll_back_site
    from doorface_trainer.sync.hosts import read_hosts
    from doorface_trainer.sync.push import roll_back

    bundle_id = Archive.open(Path(bundle)).manifest.id if bundle and not BUNDLE_ID.fullmatch(bundle) else bundle
    chosen = read_hosts(hosts, doors)
    site = site_beside(chosen)
    with door_progress() as progress:
        if site and site.settings_file.exists():
            results = roll_back_site(site, bundle_id, doors, progress)
        elif bundle_id:
            results = roll_back(bundle_id, chosen, progress)
        else:
            raise click.UsageError("outside a site folder, name the BUNDLE to take back")
    conclude(results, "mend them and run the same command again")
