"""The commands that look after a door's store."""

import os
import sys
from pathlib import Path

import click

from doorface.bundle import Archive
from doorface.command import PATH
from doorface.errors import DoorfaceError
from doorface.manifest import Manifest, names, printable
from doorface.store.serve import serve
from doorface.store.store import Store

DEFAULT_STATE_DIR = Path("/var/lib/doorface")

state_dir_option = click.option(
    "--state-dir",
    type=PATH,
    metavar="DIR",
    default=DEFAULT_STATE_DIR,
    envvar="DOORFACE_STATE_DIR",
    show_default=True,
    help="Where the door keeps its bundles.",
)
bundle_path = click.Path(path_type=Path, allow_dash=True)


def open_store(folder: Path) -> Store:
    """Root becomes the folder's owner for good, so that the service can read what is written."""
    if folder.is_dir():
        owner = folder.stat()
        if os.geteuid() == 0 and owner.st_uid != 0:
            os.setgroups([])
            os.setgid(owner.st_gid)
            os.setuid(owner.st_uid)
        elif os.geteuid() != owner.st_uid:
            raise DoorfaceError(f"{folder} belongs to the door's own user; log in as that user, or use sudo")
    return Store(folder)


def _archive(path: Path) -> Archive:
    return Archive(sys.stdin.buffer, "on standard input") if str(path) == "-" else Archive.open(path)


@click.command()
@click.argument("bundle", type=bundle_path)
@click.option("--force", is_flag=True, help="Even from another site, or older than the current one.")
@state_dir_option
def install(bundle: Path, force: bool, state_dir: Path) -> None:
    """Check BUNDLE (- for standard input), and switch the door over to it."""
    # Read first: the stick may be readable by root alone.
    archive = _archive(bundle)
    archive.unpack()
    click.echo(open_store(state_dir).install(archive, force=force))


@click.command()
@state_dir_option
def rollback(state_dir: Path) -> None:
    """Return to the bundle before the current one."""
    click.echo(open_store(state_dir).roll_back())


@click.command()
@click.argument("person")
@state_dir_option
def revoke(person: str, state_dir: Path) -> None:
    """Erase PERSON (a name or an id) from this door, and keep them out of later bundles."""
    store = open_store(state_dir)
    click.echo(store.revoke(store.state_file.read().find(person)))


@click.command()
@click.argument("person")
@state_dir_option
def reinstate(person: str, state_dir: Path) -> None:
    """Lift PERSON's revocation or suspension."""
    store = open_store(state_dir)
    click.echo(store.reinstate(store.state_file.read().find(person)))


@click.command()
@click.argument("bundle", type=bundle_path, required=False)
@state_dir_option
def info(bundle: Path | None, state_dir: Path) -> None:
    """Show a bundle's site, date, profile, people and models; without BUNDLE, this door's."""
    if bundle:
        archive = _archive(bundle)
        archive.unpack()
        rows = _describe(archive.manifest)
    else:
        rows = _describe_door(open_store(state_dir))
    for label, value in rows:
        click.echo(f"{label:10} {printable(value)}")


@click.command(hidden=True)
@state_dir_option
def sync(state_dir: Path) -> None:
    """Answer one request from `doorface-train`, which runs this over ssh."""
    sys.stdout.buffer.write(serve(open_store(state_dir), sys.stdin.buffer))


def _describe(manifest: Manifest) -> list[tuple[str, str]]:
    return [
        ("bundle", f"{manifest.id} (format {manifest.format_version})"),
        ("site", manifest.site),
        ("created", manifest.created),
        ("profile", manifest.profile),
        *(("person", each.name if each.name == each.id else f"{each.name} ({each.id})") for each in manifest.people),
        *(("model", f"{name} ({digest[:12]})") for name, digest in manifest.models.items()),
    ]


def _describe_door(store: Store) -> list[tuple[str, str]]:
    state = store.state_file.read()
    rows = _describe(state.current) if state.current else [("bundle", f"none is installed in {store.folder}")]
    if state.previous:
        rows.append(("previous", f"{state.previous.id} of {state.previous.created}"))
    for label, marked in (("suspended", state.suspended), ("revoked", state.revoked)):
        if marked:
            rows.append((label, names(person for person in state.people if person.id in marked)))
    intact = store.intact(state.hashes)
    return rows + [
        ("damaged", f"{name} of {manifest.id}; install the bundle again")
        for manifest in state.bundles
        for name, digest in manifest.files.items()
        if digest not in intact
    ]


COMMANDS: list[click.Command] = [install, rollback, revoke, reinstate, info, sync]
