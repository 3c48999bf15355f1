"""`doorface-train build`"""

from pathlib import Path

import click

from doorface.commands._group import PATH
from doorface.vision.profiles import PROFILES
from doorface_trainer.commands._options import jobs_option, models_option, weights_option


@click.command()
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
def command(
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
    from doorface_trainer.enrol.build import Options, build
    from doorface_trainer.enrol.cache import default_folder, forget_removed_files
    from doorface_trainer.enrol.progress import progress_bar
    from doorface_trainer.enrol.summary import describe
    from doorface_trainer.networks.profile_models import profile_models

    cache = cache or default_folder()
    # First, so that a removed person is forgotten even by a build that fails or keeps nothing.
    forget_removed_files(cache)
    with progress_bar("Enrolling") as progress:
        options = Options(strangers, report, None if no_cache else cache, jobs, progress)
        outcome = build(people, output, profile, lambda: profile_models(profile, weights, models), site, options)
    click.echo("\n".join([*describe(outcome), f"Wrote {output}, and the report {options.report_of(output)}"]), err=True)
