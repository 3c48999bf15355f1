"""`doorface info`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorface.access.offers import manifest_of
from doorface.access.state import earlier_state
from doorface.bundle.manifest import Manifest, names
from doorface.commands._options import bundle_path, open_archive, state_dir_option
from doorface.files.names import printable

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
        *([("time zone", manifest.time_zone)] if manifest.time_zone else []),
        *(("model", f"{name} ({digest[:12]})") for name, digest in manifest.models.items()),
    ]


def _describe_door(store: "Store") -> list[tuple[str, str]]:
    stored = store.read()
    state, earlier = stored.state, earlier_state(stored.log, stored.door)
    rows = _describe(manifest_of(state)) if state.sent else [("bundle", f"none is installed in {store.folder}")]
    if earlier and earlier.sent:
        rows.append(("previous", f"{earlier.sent.bundle} of {earlier.sent.created}"))
    suspended = [key for key, member in state.members.items() if member.is_suspended]
    for label, ids in (("suspended", suspended), ("revoked", state.revoked), ("disputed", state.disputed)):
        if people := [person for person in stored.log.people(stored.door) if person.id in ids]:
            rows.append((label, names(people)))
    if not state.sent:
        return rows
    if raised := {key: member.margin for key, member in state.members.items() if member.margin}:
        from doorface.vision.look_alikes import min_score
        from doorface.vision.profiles import thresholds_of

        scores = {key: min_score(margin, thresholds_of(state.sent.profile)) for key, margin in raised.items()}
        rows += [
            ("threshold", f"{key} needs a score of {scores[key]:g} while a look-alike is absent") for key in scores
        ]
    lacking = store.files.lacking(state.files)
    return rows + [
        ("damaged", f"{name} of {state.sent.bundle}; install the bundle again")
        for name, digest in manifest_of(state).files.items()
        if digest in lacking
    ]
