"""`doorface benchmark`"""

from pathlib import Path

import click

from doorface.commands._group import PATH


@click.command()
@click.option("--bundle", type=PATH, metavar="BUNDLE", required=True)
@click.argument("file", type=PATH)
def command(bundle: Path, file: Path) -> None:
    """Run the door's loop over a video, and print what each stage costs on this machine."""
    from doorface.playback.benchmark import benchmark

    print(*benchmark(bundle, file), sep="\n")
