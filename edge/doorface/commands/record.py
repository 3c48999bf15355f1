"""`doorface record`"""

from pathlib import Path
from typing import Any

import click

from doorface.commands._group import PATH
from doorface.commands._options import or_service_config, with_settings
from doorface.service.config import SERVICE_CONFIG, load_settings
from doorface.service.prompts import MAX_STEP_S, STEP_S

CAMERA_KEYS = ("source", "resolution", "max_fps", "rotation_deg", "noir", "pixel_aspect", "state_dir", "runtime_dir")


@with_settings(*CAMERA_KEYS, default=f"  [default: {SERVICE_CONFIG}]")
@click.command()
@click.argument("name", required=False)
@click.option("-o", "--output", type=PATH, metavar="MP4", help="Write here, instead of keeping it for `pull`.")
@click.option(
    "--step-s",
    type=click.IntRange(1, MAX_STEP_S),
    metavar="N",
    default=STEP_S,
    show_default=True,
    help="Seconds for each movement.",
)
def command(config: Path | None, name: str | None, output: Path | None, step_s: int, **given: Any) -> None:
    """Record an enrolment clip of the person NAME with the door's camera, prompting for each head movement."""
    from doorface.service.record import record_clip

    path = record_clip(load_settings(or_service_config(config), given), name, output, step_s, click.echo)
    after = f"move it into {name or 'the person'}'s folder" if output else "fetch it with `doorface-train pull`"
    click.echo(f"Saved {path}; {after}, and build again.")
