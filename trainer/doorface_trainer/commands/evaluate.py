"""`doorface-train evaluate`"""

from pathlib import Path

import click

from doorface.commands._group import PATH
from doorface_trainer.commands._options import jobs_option


@click.command()
@click.argument("visits", type=PATH, nargs=-1)
@click.option("--bundle", type=PATH, metavar="BUNDLE", required=True, help="The bundle to test.")
@click.option("--strangers", type=PATH, metavar="DIR", multiple=True, help="Visits by people who are not enrolled.")
@click.option("--spoofs", type=PATH, metavar="DIR", multiple=True, help="Prints and screens held up to the camera.")
@click.option("--json", "json_file", type=PATH, metavar="FILE", help="Also write every result as JSON.")
@click.option("--report", type=PATH, metavar="HTML", help="The report to write.  [default: BUNDLE.evaluation.html]")
@jobs_option
def command(
    visits: tuple[Path, ...],
    bundle: Path,
    strangers: tuple[Path, ...],
    spoofs: tuple[Path, ...],
    json_file: Path | None,
    report: Path | None,
    jobs: int | None,
) -> None:
    """Measure a bundle on VISITS, which holds a folder for each visitor. Each video or photo is one visit."""
    from doorface_trainer.enrol.progress import progress_bar
    from doorface_trainer.evaluate.output import as_table, remarks
    from doorface_trainer.evaluate.run import report_of, run_evaluation
    from doorface_trainer.evaluate.visits import Sources

    if not (visits or strangers or spoofs):
        raise click.UsageError("give a VISITS folder, --strangers DIR or --spoofs DIR")
    with progress_bar("Evaluating") as progress:
        evaluation = run_evaluation(bundle, Sources(visits, strangers, spoofs), report, json_file, jobs, progress)
    click.echo("\n".join([*remarks(evaluation), f"Wrote the report {report_of(bundle, report)}"]), err=True)
    click.echo(as_table(evaluation.summary))
