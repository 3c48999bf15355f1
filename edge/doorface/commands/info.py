"""`doorface info`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorface.bundle.manifest import Manifest, names
from doorface.commands._options import bundle_path, open_archive, state_dir_option
from doorface.names import printable

if TYPE_CHECKING:
    from doorface.store.store import Store


@click.command()
@click.argument("bundle", type=bundle_path, required=False)
@state_dir_option
def command(bundle: Path | None, state_dir: Path) -> None:
    """Show a bundle's site, date, profile, people and models; without BUNDLE, this door's."""
    if bundle:
        rows = _describe(open_archive(bundle).manifest)
    else:
        from doorface.store.owner import open_store

        rows = _describe_door(open_store(state_dir))
    for label, value in rows:
        click.echo(f"{label:10} {printable(value)}")


def _describe(manifest: Manifest) -> list[tuple[str, str]]:
    return [
        ("bundle", f"{manifest.id} (format {manifest.format_version})"),
        ("site", manifest.site),
        ("created", manifest.created),
        ("profile", manifest.profile),
        *(("person", each.name if each.name == each.id else f"{each.name} ({each.id})") for each in manifest.people),
        *(("hours", f"{each.name}: {each.rules.describe()}") for each in manifest.people if each.rules),
        *(("model", f"{name} ({digest[:12]})") for name, digest in manifest.models.items()),
    ]


def _describe_door(store: "Store") -> list[tuple[str, str]]:
    state = store.state_file.read()
    rows = _describe(state.current) if state.current else [("bundle", f"none is installed in {store.folder}")]
    if state.previous:
        rows.append(("previous", f"{state.previous.id} of {state.previous.created}"))
    for label, ids in (("suspended", state.suspended), ("revoked", state.revoked)):
        if ids:
            rows.append((label, names(person for person in state.people if person.id in ids)))
    present = {listed.id for listed in state.residents}
    rows += [
        ("threshold", f"{key} needs a score of {score:g} while the look-alike {absent} is absent")
        for absent, scores in state.look_alikes.items()
        for key, score in scores.items()
        if key in present
    ]
    intact = store.intact(state.hashes)
    return rows + [
        ("damaged", f"{name} of {manifest.id}; install the bundle again")
        for manifest in state.bundles
        for name, digest in manifest.files.items()
        if digest not in intact
    ]
