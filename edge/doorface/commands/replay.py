"""`doorface replay`"""

from pathlib import Path
from typing import Any

import click

from doorface.cameras.source import Kind
from doorface.commands._group import PATH
from doorface.commands._options import with_settings
from doorface.errors import DoorfaceError
from doorface.files.outputs import check_outputs
from doorface.service.config import load_settings


@with_settings("bundle", "zone", "min_face_px", "pixel_aspect", "max_fps")
@click.command()
@click.option("--tracks", type=PATH, metavar="CSV", help="Write each live track's box in each frame (one FILE only).")
@click.option("--annotate", type=PATH, metavar="MP4", help="Write the video with tracks and verdicts drawn on it.")
@click.option("--second-source", type=PATH, metavar="FILE", help="The second camera's recording (one FILE only).")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
def command(
    config: Path | None,
    tracks: Path | None,
    annotate: Path | None,
    second_source: Path | None,
    files: tuple[str, ...],
    **given: Any,
) -> None:
    """Run the door's loop over video files, and print the events."""
    from doorface.bundle.archive import read_bundle
    from doorface.playback.replay import replay

    settings = load_settings(config, given)
    if not settings.bundle:
        raise DoorfaceError("replay needs a bundle; give --bundle")
    if tracks and len(files) > 1:
        raise DoorfaceError(f"--tracks takes one video, not {len(files)}")
    if not second_source and settings.second_source:
        if settings.second_source.kind is not Kind.FILE:
            raise DoorfaceError("the config has a second camera; give its recording with --second-source")
        second_source = Path(settings.second_source.location)
    if second_source and len(files) > 1:
        raise DoorfaceError(f"a second camera's recording goes with one video, not {len(files)}")
    check_outputs([tracks, annotate], [settings.bundle, config, second_source, *map(Path, files)])
    bundle = read_bundle(settings.bundle)
    for line in replay(bundle, files, tracks, annotate, settings.watch, settings.camera, second_source):
        print(line, flush=True)
