"""The daemon on a network camera: its CPU time beside OpenCV's for merely reading the stream, and its peak memory."""

import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from doorface.bundle.archive import write_bundle
from doorface.vision.model.arrays import Image
from doorface.vision.model.geometry import resize
from doorface_trainer.enrol.photo import read_photo
from measure import weather
from measure.processes import DOORFACE, cpu_s_of, nrc_bundle, peak_mb_of, run, running
from measure.study import Study, images_of
from measure.tables import table

RTSP_SERVER = Path(__file__).parents[1] / "tests" / "helpers" / "rtsp_server.py"
FPS, SIZE = 30, (1920, 1080)
SETTLE_S, WINDOW_S = 15, 40
LENGTH_S = SETTLE_S + WINDOW_S + 3
LIMITED = {"b": "4M", "maxrate": "4M", "bufsize": "4M", "g": str(2 * FPS)}
CONSTANT = LIMITED | {"nal-hrd": "cbr"}
VARIABLE = {"crf": "25", "g": str(2 * FPS)}
H265 = LIMITED | {"preset": "ultrafast", "x265-params": "log-level=0:scenecut=0:open-gop=0:bframes=0"}
# The size, rate and bit rate of a common doorbell's main stream.
DOORBELL_FPS, DOORBELL_SIZE = 20, (2560, 1920)
DOORBELL = CONSTANT | {"g": str(2 * DOORBELL_FPS)}
VISIT_AT_S, VISIT_S = SETTLE_S + WINDOW_S + 0.7, 10
READ_ONLY = """
import sys, cv2
cv2.setNumThreads(1)
capture = cv2.VideoCapture(sys.argv[1], cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
while capture.read()[0]: pass
"""


@dataclass(frozen=True)
class Stream:
    kind: weather.Weather = weather.calm
    options: dict[str, str] = field(default_factory=CONSTANT.copy)
    codec: str = "libx264"
    grain_level: float = weather.GRAIN_LEVEL


STREAMS = {
    "Calm": Stream(),
    "Calm, with little noise": Stream(grain_level=1),
    "Calm, variable bit rate": Stream(options=VARIABLE),
    "Calm, H.265": Stream(options=H265, codec="libx265"),
    **{title: Stream(kind) for title, kind in weather.KINDS.items()},
    "Wind: a bush, variable bit rate": Stream(weather.bush, VARIABLE),
    "Calm, key frames every 4 s": Stream(options=CONSTANT | {"g": str(4 * FPS)}),
    "Calm, intra refresh": Stream(options=CONSTANT | {"intra-refresh": "1"}),
}


def _house_front(study: Study, number: int, size: tuple[int, int]) -> Image:
    """Counted from the last, since the first few served to choose the thresholds."""
    photo = read_photo(sorted(study.data.glob("backgrounds/*_frontal.jpg"))[-1 - number])
    return cv2.resize(photo, size, interpolation=cv2.INTER_CUBIC)


def film(study: Study, title: str, folder: Path) -> Path:
    """Each kind of weather has a house of its own. The file's name tells the server its codec."""
    stream = STREAMS[title]
    number = [weather.calm, *weather.KINDS.values()].index(stream.kind)
    paint = stream.kind(_house_front(study, number, SIZE), np.random.default_rng(10 + number))
    images = weather.grainy((paint(index / FPS) for index in range(LENGTH_S * FPS)), stream.grain_level)
    path = folder / ("stream.h265.mp4" if stream.codec == "libx265" else "stream.mp4")
    return weather.encode(path, images, FPS, stream.options, stream.codec)


@contextmanager
def served(video: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with running("/usr/bin/python3", "-I", RTSP_SERVER, port, video, "door", "door", stdout=subprocess.PIPE) as server:
        assert server.stdout and server.stdout.readline() == "ready\n"
        yield f"rtsp://door:door@127.0.0.1:{port}/door"


@dataclass(frozen=True)
class Watched:
    cells: list[list[str]]
    """For each window: the daemon's share of one core, OpenCV's, and their ratio."""
    peak_mb: float
    events: list[str]


def watch(bundle: Path, video: Path, *windows_s: float) -> Watched:
    """Runs the daemon and OpenCV at the same time."""
    with (
        served(video) as address,
        running(DOORFACE, "run", "--bundle", bundle, "--source", address, stdout=subprocess.PIPE) as daemon,
        running(sys.executable, "-c", READ_ONLY, address) as reader,
    ):
        time.sleep(SETTLE_S)
        cells = []
        for window_s in windows_s:
            before = {each: cpu_s_of(each.pid) for each in (daemon, reader)}
            time.sleep(window_s)
            assert daemon.poll() is None and reader.poll() is None
            ours, stock = ((cpu_s_of(each.pid) - start) / window_s for each, start in before.items())
            cells.append([f"{ours:.1%}", f"{stock:.1%}", f"{stock / ours:.1f}x"])
        peak_mb = peak_mb_of(daemon.pid)
        daemon.terminate()
        return Watched(
            cells, peak_mb, [json.loads(line)["event_type"] for line in daemon.communicate()[0].splitlines()]
        )


def idle_report(study: Study) -> str:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        bundle = nrc_bundle(study, Path(name))
        for title in STREAMS:
            watched = watch(bundle, film(study, title, Path(name)), WINDOW_S)
            assert not watched.events, "an empty porch gave events"
            rows.append([title, *watched.cells[0]])
    return table(["Nobody there, 1080p", "doorface", "OpenCV, only reading", "Ratio"], rows)


def doorbell_images(study: Study) -> Iterator[Image]:
    """A bush sways throughout. At the end a resident comes close, and moves his head."""
    paint = weather.bush(_house_front(study, 0, DOORBELL_SIZE), np.random.default_rng(10))
    visitor, (width, height) = images_of(min(study.data.glob("visits/nrc/whole/*/*.mp4"))), (1280, 960)
    for index in range(round((VISIT_AT_S + VISIT_S + 3) * DOORBELL_FPS)):
        image, step = paint(index / DOORBELL_FPS), index - round(VISIT_AT_S * DOORBELL_FPS)
        if 0 <= step < VISIT_S * DOORBELL_FPS:
            image[-height:, width // 2 : width * 3 // 2] = resize(visitor[step % len(visitor)], width, height)
        yield image


def doorbell_report(study: Study) -> str:
    with tempfile.TemporaryDirectory() as name:
        images = weather.grainy(doorbell_images(study))
        video = weather.encode(Path(name, "doorbell.mp4"), images, DOORBELL_FPS, DOORBELL)
        watched = watch(nrc_bundle(study, Path(name)), video, WINDOW_S, VISIT_S + 2)
    rows = [[title, *cells] for title, cells in zip(("Nobody there", "One visitor"), watched.cells, strict=True)]
    costs = table(["A 5 MP doorbell, in wind", "doorface", "OpenCV, only reading", "Ratio"], rows)
    return f"{costs}\n\nEvents: {', '.join(watched.events)}. Peak memory: {watched.peak_mb:.0f} MB."


def peaks_mb(bundles: list[Path], video: Path) -> list[float]:
    """After a while with each bundle in turn."""
    peaks = []
    with tempfile.TemporaryDirectory() as state, served(video) as address:
        run(DOORFACE, "install", "--state-dir", state, bundles[0])
        with running(DOORFACE, "run", "--state-dir", state, "--source", address) as daemon:
            for bundle in [None, *bundles[1:]]:
                if bundle:
                    run(DOORFACE, "install", "--state-dir", state, bundle)
                time.sleep(SETTLE_S)
                peaks.append(peak_mb_of(daemon.pid))
    return peaks


def updates(study: Study, folder: Path) -> list[Path]:
    """Three bundles, each with one resident more."""
    paths = [folder / f"{day}.doorface" for day in (1, 2, 3)]
    for day, path in enumerate(paths, 1):
        residents = study.residents("learned", "nrc")[: 3 + day]
        write_bundle(path, "benchmark", f"2026-01-0{day}T00:00:00+00:00", "learned", study.models("learned"), residents)
    return paths


def memory_report(study: Study) -> str:
    with tempfile.TemporaryDirectory() as name:
        crowd = images_of(study.clip("doorway"))[8 * FPS : 10 * FPS]
        images = (resize(each, 2560, 1440) for each in (crowd + crowd[::-1]) * (LENGTH_S // 4))
        video = weather.encode(Path(name, "crowd.mp4"), weather.grainy(images), FPS, CONSTANT)
        peaks = peaks_mb(updates(study, Path(name)), video)
    header = ["A crowd at 2560x1440", "After the start", "After one update", "After two"]
    return table(header, [["Peak memory", *(f"{each:.0f} MB" for each in peaks)]])


SECTIONS = {"idle-cpu": idle_report, "doorbell-cpu": doorbell_report, "memory": memory_report}
