"""Prints the tables of the docs. Each module names its own in `SECTIONS`."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import click
import cv2

import measure
from measure.study import Study

_MODULES = [import_module(f"measure.{each.name}") for each in iter_modules(measure.__path__) if each.name != "__main__"]
SECTIONS: dict[str, Callable[[Study], str]] = {
    name: report for module in _MODULES for name, report in getattr(module, "SECTIONS", {}).items()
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
