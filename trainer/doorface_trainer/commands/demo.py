"""`doorface-train demo`"""

from pathlib import Path

import click

from doorface.commands._group import PATH
from doorface_trainer.commands._options import weights_option


@click.command()
@weights_option
@click.option(
    "-o", "--output", type=PATH, metavar="DIR", default="demo-output", show_default=True, help="For its files."
)
def command(weights: Path | None, output: Path) -> None:
    """Enrol a sample face, then run the door's loop on that person and on strangers."""
    from doorface_trainer.demo import run_demo

    run_demo(output, weights)
