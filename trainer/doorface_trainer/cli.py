"""The `doorface-train` command. Each sub-command imports what only it needs, so that the others start quickly."""

from pathlib import Path

import click

from doorface.command import PATH, Commands
from doorface.profiles import PROFILES
from doorface_trainer.fit.cli import fit, models_option
from doorface_trainer.profile_models import profile_models
from doorface_trainer.sync.cli import COMMANDS as SYNC_COMMANDS

weights_option = click.option(
    "--weights", type=PATH, metavar="DIR", help="A folder with the YuNet and SFace files, instead of a download."
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="How many processes to use.  [default: one for each core]"
)


@click.group(cls=Commands)
@click.version_option(package_name="doorface")
def commands() -> None:
    """Turn videos and photos of the residents into a bundle for the door."""


for command in (fit, *SYNC_COMMANDS):
    commands.add_command(command)


@commands.command(name="build")
@click.argument("people", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="BUNDLE", required=True, help="The bundle to write.")
@click.option("--profile", type=click.Choice(list(PROFILES)), default="learned", show_default=True)
@weights_option
@models_option
@click.option("--site", default="home", show_default=True, help="The household or building that the bundle is for.")
@click.option("--strangers", type=PATH, metavar="DIR", help="Videos and photos of faces that must not match.")
@click.option("--report", type=PATH, metavar="HTML", help="The report to write.  [default: BUNDLE.html]")
@click.option("--cache", type=PATH, metavar="DIR", help="For faces already found.  [default: ~/.cache/doorface]")
@click.option("--no-cache", is_flag=True, help="Read every file again, and keep nothing.")
@jobs_option
def build_bundle(
    people: Path,
    output: Path,
    profile: str,
    weights: Path | None,
    models: Path | None,
    site: str,
    strangers: Path | None,
    report: Path | None,
    cache: Path | None,
    no_cache: bool,
    jobs: int | None,
) -> None:
    """Enrol everyone in PEOPLE, which holds a folder of videos and photos for each person."""
    from doorface_trainer.build import Options, build
    from doorface_trainer.enrol.cache import default_folder, forget_removed_files

    cache = cache or default_folder()
    # First, so that a removed person is forgotten even by a build that fails or keeps nothing.
    forget_removed_files(cache)
    options = Options(strangers, report, None if no_cache else cache, jobs)
    build(people, output, profile, lambda: profile_models(profile, weights, models), site, options)


@commands.command()
@click.argument("visits", type=PATH, nargs=-1)
@click.option("--bundle", type=PATH, metavar="BUNDLE", required=True, help="The bundle to test.")
@click.option("--strangers", type=PATH, metavar="DIR", multiple=True, help="Visits by people who are not enrolled.")
@click.option("--spoofs", type=PATH, metavar="DIR", multiple=True, help="Prints and screens held up to the camera.")
@click.option("--json", "json_file", type=PATH, metavar="FILE", help="Also write every result as JSON.")
@click.option("--report", type=PATH, metavar="HTML", help="The report to write.  [default: BUNDLE.evaluation.html]")
@jobs_option
def evaluate(
    visits: tuple[Path, ...],
    bundle: Path,
    strangers: tuple[Path, ...],
    spoofs: tuple[Path, ...],
    json_file: Path | None,
    report: Path | None,
    jobs: int | None,
) -> None:
    """Measure a bundle on VISITS, which holds a folder for each visitor. Each video or photo is one visit."""
    from doorface_trainer.evaluate.run import run_evaluation
    from doorface_trainer.evaluate.visits import Sources

    if not (visits or strangers or spoofs):
        raise click.UsageError("give a VISITS folder, --strangers DIR or --spoofs DIR")
    click.echo(run_evaluation(bundle, Sources(visits, strangers, spoofs), report, json_file, jobs))


@commands.command()
@weights_option
@click.option(
    "-o", "--output", type=PATH, metavar="DIR", default="demo-output", show_default=True, help="For its files."
)
def demo(weights: Path | None, output: Path) -> None:
    """Enrol a sample face, then run the door's loop on that person and on strangers."""
    from doorface_trainer.demo import run_demo

    run_demo(output, weights)
