"""Prints the tables of `docs/measurements.md` and `docs/performance.md`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import cv2

from measure import (
    budgets,
    components,
    detector,
    hybrids,
    liveness,
    papers,
    shortcuts,
    speed,
    strangers,
    tracking,
    visits,
)
from measure.study import Study

SECTIONS: dict[str, Callable[[Study], str]] = {
    "visits": partial(visits.report, profile_name="learned"),
    "tracking": partial(tracking.report, profile_name="learned"),
    "dim-visits": partial(visits.report, profile_name="learned", dim=True),
    "strangers": strangers.report,
    "peers": strangers.peers_report,
    "lingering": strangers.lingering_report,
    "twins": strangers.twins_report,
    "liveness": liveness.report,
    "classic-visits": partial(visits.report, profile_name="classic"),
    "classic-strangers": strangers.classic_report,
    "classic-tracking": partial(tracking.report, profile_name="classic"),
    "table-5.1": papers.tracking_report,
    "table-5.2": papers.recognition_report,
    "detector": detector.report,
    "roll": components.roll_report,
    "aam": components.aam_report,
    "weber": components.weber_report,
    "shortcuts": shortcuts.report,
    "hybrids": hybrids.report,
    "doorway-cpu": speed.doorway_report,
    "parts-cpu": speed.parts_report,
    "budgets": budgets.report,
    "ablation": speed.ablation_report,
}
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("data", type=FOLDER)
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
@click.option("--weights", type=FOLDER, help="A folder with the YuNet and SFace files, instead of a download.")
def main(data: Path, sections: tuple[str, ...], weights: Path | None) -> None:
    """Measure doorface on the research data in DATA: the sections named, or all of them."""
    cv2.setNumThreads(1)
    study = Study(data, weights)
    for name in sections or SECTIONS:
        print(f"## {name}\n\n{SECTIONS[name](study)}\n", flush=True)


if __name__ == "__main__":
    main(prog_name="scripts/measure")
