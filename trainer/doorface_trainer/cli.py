"""The `doorface-train` command."""

from pathlib import Path

import click

from doorface.command import PATH, Commands
from doorface.profiles import PROFILES
from doorface_trainer.build import build
from doorface_trainer.demo import run_demo
from doorface_trainer.fit.cli import fit, models_option
from doorface_trainer.profile_models import profile_models

weights_option = click.option(
    "--weights", type=PATH, metavar="DIR", help="A folder with the YuNet and SFace files, instead of a download."
)


@click.group(cls=Commands)
@click.version_option(package_name="doorface")
def commands() -> None:
    """Turn videos and photos of the residents into a bundle for the door."""


commands.add_command(fit)


@commands.command(name="build")
@click.argument("people", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="BUNDLE", required=True, help="The bundle to write.")
@click.option("--profile", type=click.Choice(list(PROFILES)), default="learned", show_default=True)
@weights_option
@models_option
@click.option("--site", default="home", show_default=True, help="The household or building that the bundle is for.")
def build_bundle(
    people: Path, output: Path, profile: str, weights: Path | None, models: Path | None, site: str
) -> None:
    """Enrol everyone in PEOPLE, which holds a folder of videos and photos for each person."""
    build(people, output, profile, lambda: profile_models(profile, weights, models), site)


@commands.command()
@weights_option
@click.option(
    "-o", "--output", type=PATH, metavar="DIR", default="demo-output", show_default=True, help="For its files."
)
def demo(weights: Path | None, output: Path) -> None:
    """Enrol a sample face, then run the door's loop on that person and on strangers."""
    run_demo(output, weights)
