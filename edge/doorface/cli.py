"""The `doorface` command. Each command imports its own parts, so that the daemon starts quickly."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from doorface.cameras.live import CAMERA_THREAD
from doorface.command import PATH, Commands
from doorface.config import SERVICE_CONFIG, load_settings
from doorface.errors import DoorfaceError
from doorface.settings import OPTIONS
from doorface.store.cli import COMMANDS

CAMERA_KEYS = ("source", "resolution", "max_fps", "rotation_deg", "noir", "state_dir", "runtime_dir")


def with_settings(*keys: str, default: str = "") -> Callable[[click.Command], click.Command]:
    """Adds those settings' options to a command, and `--config`."""

    def add(command: click.Command) -> click.Command:
        text = "A TOML file in which any option of `doorface run` can stand."
        config = click.Option(["--config"], type=PATH, metavar="FILE", help=text + default)
        command.params += [config, *(OPTIONS[key] for key in keys)]
        return command

    return add


def _or_service_config(config: Path | None) -> Path | None:
    return config or (SERVICE_CONFIG if SERVICE_CONFIG.exists() else None)


class DoorCommands(Commands):
    def main(self, *args: Any, **options: Any) -> Any:
        earlier_threads = set(threading.enumerate())
        try:
            return super().main(*args, **options)
        except SystemExit as ending:
            # Python's own exit would wait for a camera that hangs, or crash in it.
            if any(thread.name == CAMERA_THREAD for thread in set(threading.enumerate()) - earlier_threads):
                os._exit(1 if ending.code else 0)
            raise


@click.group(cls=DoorCommands, commands=COMMANDS)
@click.version_option(package_name="doorface")
def main() -> None:
    """Tell a home-automation hub who is at the door."""


@with_settings(*OPTIONS)
@main.command()
def run(config: Path | None, **given: Any) -> None:
    """Watch a camera, and publish events."""
    from doorface.service import run_service

    run_service(load_settings(config, given))


@with_settings(*OPTIONS, default=f"  [default: {SERVICE_CONFIG}]")
@main.command()
@click.option("--picture", type=PATH, metavar="JPEG", help="Save a snapshot with the zone and faces, for aiming.")
def check(config: Path | None, picture: Path | None, **given: Any) -> None:
    """Test the config, bundle, camera, broker and clock, and say how to mend each."""
    from doorface.check.report import run_checks

    failures = run_checks(_or_service_config(config), given, picture)
    if failures:
        raise DoorfaceError(f"not ready: mend the {' and the '.join(failures)}")


@with_settings(*CAMERA_KEYS, default=f"  [default: {SERVICE_CONFIG}]")
@main.command()
@click.argument("name", required=False)
@click.option("-o", "--output", type=PATH, metavar="MP4", help="Write here, instead of keeping it for `pull`.")
@click.option(
    "--step-s",
    type=click.IntRange(1, 30),
    metavar="N",
    default=3,
    show_default=True,
    help="Seconds for each movement.",
)
def record(config: Path | None, name: str | None, output: Path | None, step_s: int, **given: Any) -> None:
    """Record an enrolment clip of the person NAME with the door's camera, prompting for each head movement."""
    from doorface.record import record_clip

    record_clip(load_settings(_or_service_config(config), given), name, output, step_s)


@main.command(name="benchmark")
@click.option("--bundle", type=PATH, metavar="BUNDLE", required=True)
@click.argument("file", type=PATH)
def benchmark_file(bundle: Path, file: Path) -> None:
    """Run the door's loop over a video, and print what each stage costs on this machine."""
    from doorface.benchmark import benchmark

    print(*benchmark(bundle, file), sep="\n")


@with_settings("bundle", "zone", "min_face_px")
@main.command(name="replay")
@click.option("--tracks", type=PATH, metavar="CSV", help="Write each live track's box in each frame (one FILE only).")
@click.option("--annotate", type=PATH, metavar="MP4", help="Write the video with tracks and verdicts drawn on it.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
def replay_files(
    config: Path | None, tracks: Path | None, annotate: Path | None, files: tuple[str, ...], **given: Any
) -> None:
    """Run the door's loop over video files, and print the events."""
    from doorface.bundle import read_bundle
    from doorface.replay import replay

    settings = load_settings(config, given)
    if not settings.bundle:
        raise DoorfaceError("replay needs a bundle; give --bundle")
    if tracks and len(files) > 1:
        raise DoorfaceError(f"--tracks takes one video, not {len(files)}")
    taken = {path.resolve() for path in (settings.bundle, config, *map(Path, files)) if path}
    for output in filter(None, (tracks, annotate)):
        if output.resolve() in taken:
            raise DoorfaceError(f"writing {output} would overwrite another file of this command")
        taken.add(output.resolve())
    for line in replay(read_bundle(settings.bundle), files, tracks, annotate, settings.watch):
        print(line, flush=True)
