"""The commands that reach doors."""

import sys
from pathlib import Path

import click

from doorface.bundle import Archive, read_bundle
from doorface.command import PATH
from doorface.errors import DoorfaceError
from doorface.manifest import BUNDLE_ID, names
from doorface.profile import Profile
from doorface.profiles import load_profile
from doorface.self_test import tested_profile
from doorface_trainer.profile_models import profile_models
from doorface_trainer.sync import removal
from doorface_trainer.sync.grouping import group_pictures
from doorface_trainer.sync.hosts import DEFAULT_HOSTS, read_site
from doorface_trainer.sync.pull import fetch, make_private_folder
from doorface_trainer.sync.push import Rollout
from doorface_trainer.sync.remote import at_each, order
from doorface_trainer.sync.report import conclude, print_table
from doorface_trainer.sync.status import show_status
from doorface_trainer.weights import WeightsUnavailableError

hosts_option = click.option(
    "--hosts",
    type=PATH,
    metavar="FILE",
    envvar="DOORFACE_HOSTS",
    help=f"The hosts file. Without a HOST, all its doors are meant.  [default: {DEFAULT_HOSTS}]",
)
doors_argument = click.argument("doors", metavar="[HOST]...", nargs=-1)


@click.command()
@click.argument("bundle", type=PATH)
@doors_argument
@hosts_option
@click.option("--canary", is_flag=True, help="Try one door first. If it turns unhealthy, roll it back and stop.")
@click.option("--canary-s", type=click.IntRange(1), metavar="SECONDS", help="How long to watch it.  [default: 60]")
@click.option("--force", is_flag=True, help="Even to a door of another site, or with a newer bundle.")
@click.option("--dry-run", is_flag=True, help="Only show the plan.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before adding someone. Only a terminal is ever asked.")
def push(
    bundle: Path,
    doors: tuple[str, ...],
    hosts: Path | None,
    canary: bool,
    canary_s: int | None,
    force: bool,
    dry_run: bool,
    yes: bool,
) -> None:
    """Install BUNDLE on doors over ssh, sending each only what it lacks."""
    rollout = Rollout(Archive.open(bundle), read_site(hosts, doors), force, canary_s or (60 if canary else None))
    rollout.run(lambda: yes or not sys.stdin.isatty() or click.confirm("Add these people?", abort=True), dry_run)


@click.command()
@click.argument("bundle")
@doors_argument
@hosts_option
def rollback(bundle: str, doors: tuple[str, ...], hosts: Path | None) -> None:
    """Return the doors that run BUNDLE (a file or an id) to the one before. Other doors stay as they are."""
    bundle_id = bundle if BUNDLE_ID.fullmatch(bundle) else Archive.open(Path(bundle)).manifest.id
    site = read_site(hosts, doors)
    done, failed = at_each(site.doors, lambda door: order(door, {"verb": "rollback", "bundle": bundle_id}), "Returning")
    conclude(site.doors, done, failed, "mend them and run the same command again")


@click.command()
@click.argument("person")
@doors_argument
@hosts_option
def revoke(person: str, doors: tuple[str, ...], hosts: Path | None) -> None:
    """Erase PERSON from every door, and suspend them through the broker at any that cannot be reached."""
    revoked = removal.revoke(person, read_site(hosts, doors))
    click.echo(f"This workstation still has any folder, bundles and pulled pictures of {names([revoked])}.", err=True)


@click.command()
@click.argument("person")
@doors_argument
@hosts_option
def reinstate(person: str, doors: tuple[str, ...], hosts: Path | None) -> None:
    """Lift PERSON's revocation, so that the next push brings them back."""
    removal.reinstate(person, read_site(hosts, doors))


@click.command()
@hosts_option
@click.option("--bundle", type=PATH, metavar="BUNDLE", help="What doors should run.  [default: the newest on a door]")
def status(hosts: Path | None, bundle: Path | None) -> None:
    """List every door's health, bundle and unconfirmed removals, from the broker."""
    show_status(read_site(hosts, ()), Archive.open(bundle).manifest if bundle else None)


@click.command()
@doors_argument
@hosts_option
@click.option("-o", "--output", type=PATH, metavar="DIR", default="pulled", show_default=True, help="For the files.")
@click.option("--bundle", type=PATH, metavar="BUNDLE", help="Group by its models, instead of the learned profile's.")
@click.option("--weights", type=PATH, metavar="DIR", help="As for `build`.")
@click.option("--erase", is_flag=True, help="Erase from each door what has been fetched.")
def pull(
    doors: tuple[str, ...], hosts: Path | None, output: Path, bundle: Path | None, weights: Path | None, erase: bool
) -> None:
    """Fetch new sightings and recorded clips, and group the pictures by likeness."""
    site = read_site(hosts, doors)
    profile = tested_profile(read_bundle(bundle)) if bundle else _learned_profile(weights)
    make_private_folder(output)
    done, failed = at_each(site.doors, lambda door: fetch(door, output, erase), "Fetching")
    if groups := group_pictures(output, profile):
        print_table(("FOLDER", "PICTURES"), [(str(folder), str(count)) for folder, count in groups.items()])
        click.echo()
    conclude(site.doors, done, failed, "run the same command again once they are back")


def _learned_profile(weights: Path | None) -> Profile:
    try:
        return load_profile("learned", profile_models("learned", weights))
    except WeightsUnavailableError as error:
        raise DoorfaceError(
            "cannot download the networks that group faces; pass --bundle BUNDLE to use its own"
        ) from error


COMMANDS: list[click.Command] = [push, rollback, revoke, reinstate, status, pull]
