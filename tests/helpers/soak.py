"""Loops VIDEO through a real door and broker, and fails if memory, open files or threads grow."""

import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median

import click

from broker import free_port, mosquitto
from door import door
from doorface.cameras.video_file import VideoFile
from support import ffmpeg

MAX_GROWTH_MB = 5
# Plays every frame at once, on the video's own clock.
UNPACED = """
from doorface.cameras.paced_file import PacedFile
now = [0.0]
PacedFile.__init__.__defaults__ = (0, lambda: now[0], lambda seconds: now.__setitem__(0, now[0] + seconds))
"""


def usage(pid):
    """Megabytes, open files and threads; None once the process has ended."""
    fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    if "VmRSS" not in fields:
        return None
    return int(fields["VmRSS"].split()[0]) / 1024, len(list(Path(f"/proc/{pid}/fd").iterdir())), int(fields["Threads"])


@click.command(help=__doc__)
@click.argument("bundle", type=Path)
@click.argument("video", type=Path)
@click.option("--minutes", default=60.0, show_default=True, help="Of video.")
@click.option("--real-time", is_flag=True, help="At the video's own pace and the default budget, instead of flat out.")
def main(bundle, video, minutes, real_time):
    with tempfile.TemporaryDirectory() as name:
        folder, port, samples = Path(name), free_port(), []
        looped = folder / "looped.mp4"
        ffmpeg(
            "-stream_loop", int(60 * minutes / VideoFile(video).duration_s), "-i", video, "-an", "-c", "copy", looped
        )
        settings = {"bundle": bundle, "source": looped, "port": port, "state_dir": folder, "sightings": True}
        settings |= {"snapshot": True, "cpu_budget": 100 if real_time else 10_000}
        with mosquitto(folder, port), door("" if real_time else UNPACED, **settings) as porch:
            while sample := usage(porch.process.pid):
                samples.append(sample)
                time.sleep(1)
            assert porch.process.wait() == 0
            counts = Counter(event["event_type"] for event in porch.events)
    size = len(samples) // 10
    if not size:
        raise click.ClickException("that was too short to judge; raise --minutes")
    tenths = [[median(each) for each in zip(*samples[i * size :][:size], strict=True)] for i in range(10)]
    click.echo(f"{dict(counts)}\ntenth      MB  files  threads")
    for number, (megabytes, files, threads) in enumerate(tenths, 1):
        click.echo(f"{number:5} {megabytes:7.1f} {files:6.0f} {threads:8.0f}")
    # The first tenth is for warming up.
    megabytes, files, threads = (column[-1] - min(column[1:]) for column in zip(*tenths, strict=True))
    if megabytes > MAX_GROWTH_MB or files > 0 or threads > 0:
        raise click.ClickException("the door grew")
    click.echo(f"flat: {megabytes:+.1f} MB above its lowest")


main()
