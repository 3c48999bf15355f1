"""The `doorface` command."""

import re
import signal
import socket
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import click

from doorface.budget import CpuBudget
from doorface.bundle import read_bundle
from doorface.cameras.camera import open_camera
from doorface.command import PATH, Commands
from doorface.config import apply_config
from doorface.daemon import Daemon
from doorface.errors import DoorfaceError
from doorface.pipeline import Pipeline
from doorface.profiles import load_profile
from doorface.publish.mqtt import Broker, MqttPublisher
from doorface.publish.publisher import Publisher, StandardOutput
from doorface.replay import replay
from doorface.store.cli import COMMANDS

DEVICE_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")

bundle_option = click.option(
    "--bundle", type=PATH, metavar="BUNDLE", required=True, help="From `doorface-train build`."
)


@click.group(cls=Commands)
@click.version_option(package_name="doorface")
def main() -> None:
    """Tell a home-automation hub who is at the door."""


for store_command in COMMANDS:
    main.add_command(store_command)


@main.command()
@bundle_option
@click.option("--source", metavar="SOURCE", required=True, help="A V4L2 device, or a video played at its own pace.")
@click.option("--mqtt", metavar="mqtt://HOST:PORT", help="The broker. Without one, events are only printed.")
@click.option(
    "--device-id",
    metavar="ID",
    default=lambda: socket.gethostname().split(".")[0],
    help="This door's name in topics.  [default: the host name]",
)
@click.option(
    "--cpu-budget", type=click.IntRange(1), metavar="PERCENT", default=100, show_default=True, help="Of one core."
)
@click.option(
    "--config",
    type=PATH,
    metavar="FILE",
    is_eager=True,
    expose_value=False,
    callback=apply_config,
    help="A TOML file in which any of these options can stand.",
)
def run(bundle: Path, source: str, mqtt: str | None, device_id: str, cpu_budget: int) -> None:
    """Watch a camera, and publish events."""
    if not DEVICE_ID.fullmatch(device_id):
        raise DoorfaceError(f"the device id {device_id!r} must be 1 to 64 ASCII letters, digits, '_' or '-'")
    broker = Broker.from_address(mqtt) if mqtt else None
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    pipeline, bundle_id = _load_pipeline(bundle)
    with ExitStack() as parts:
        camera = parts.enter_context(closing(open_camera(source)))
        publishers: list[Publisher] = [StandardOutput()]
        if broker:
            publishers.append(parts.enter_context(MqttPublisher(broker, device_id)))
        Daemon(pipeline, publishers, CpuBudget(cpu_budget), device_id, bundle_id).watch(camera, stop)


def _load_pipeline(path: Path) -> tuple[Pipeline, str]:
    """Apart from `run`, so that the models' bytes are freed once they are loaded."""
    bundle = read_bundle(path)
    return Pipeline(load_profile(bundle.profile, bundle.models), bundle.residents), bundle.id


@main.command(name="replay")
@bundle_option
@click.option("--tracks", type=PATH, metavar="CSV", help="Write each live track's box in each frame (one FILE only).")
@click.option("--annotate", type=PATH, metavar="MP4", help="Write the video with tracks and verdicts drawn on it.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
def replay_files(bundle: Path, tracks: Path | None, annotate: Path | None, files: tuple[str, ...]) -> None:
    """Run the door's loop over video files, and print the events."""
    if tracks and len(files) > 1:
        raise DoorfaceError(f"--tracks takes one video, not {len(files)}")
    taken = {bundle.resolve(), *(Path(name).resolve() for name in files)}
    for output in filter(None, (tracks, annotate)):
        if output.resolve() in taken:
            raise DoorfaceError(f"writing {output} would overwrite another file of this command")
        taken.add(output.resolve())
    for line in replay(read_bundle(bundle), files, tracks, annotate):
        print(line, flush=True)
