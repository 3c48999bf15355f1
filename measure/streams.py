"""The daemon on a network camera: its CPU time while nobody is there, and its peak memory."""

import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from doorface.bundle.archive import write_bundle
from measure.processes import DOORFACE, cpu_s_of, nrc_bundle, peak_mb_of, run, running
from measure.study import Study
from measure.tables import table

RTSP_SERVER = Path(__file__).parents[1] / "tests" / "helpers" / "rtsp_server.py"
LOOPS = 20
SETTLE_S, WINDOW_S = 15, 30
H264 = "-c:v libx264 -preset veryfast -sc_threshold 0"
H265 = "-c:v libx265 -tag:v hvc1 -preset ultrafast -x265-params log-level=0:scenecut=0:open-gop=0:bframes=0"
CONSTANT = "-b:v 4M -maxrate 4M -bufsize 4M"
# By title: the file's name, which tells the server its codec, and the encoder's options.
STREAMS = {
    "H.264, constant 4 Mbit/s": ("constant.mp4", f"{H264} {CONSTANT} -nal-hrd cbr -g 60"),
    "H.264, variable bit rate": ("variable.mp4", f"{H264} -crf 25 -g 60"),
    "H.265, constant 4 Mbit/s": ("constant.h265.mp4", f"{H265} {CONSTANT} -g 60"),
    "H.264, constant, key frames every 4 s": ("sparse.mp4", f"{H264} {CONSTANT} -nal-hrd cbr -g 120"),
}
READ_ONLY = """
import sys, cv2
cv2.setNumThreads(1)
capture = cv2.VideoCapture(sys.argv[1], cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
while capture.read()[0]: pass
"""


def looped_stream(source: Path, path: Path, size: str, options: str, start_s: float = 0) -> Path:
    """Two seconds of the source, forwards and backwards, with a sensor's noise: encoded once, and repeated."""
    if not path.exists():
        clip, ffmpeg = path.with_name("clip.mp4"), ["ffmpeg", "-v", "error", "-y"]
        filters = f"split[a][b];[b]reverse[c];[a][c]concat,scale={size},setsar=1,noise=alls=8:allf=t"
        picture = ["-filter_complex", filters, "-r", "30", "-bf", "0", "-threads", "1"]
        run(*ffmpeg, "-ss", start_s, "-t", 2, "-i", source, *picture, *options.split(), clip)
        run(*ffmpeg, "-stream_loop", LOOPS, "-i", clip, "-c", "copy", path)
    return path


@contextmanager
def served(video: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with running("/usr/bin/python3", "-I", RTSP_SERVER, port, video, "door", "door", stdout=subprocess.PIPE) as server:
        assert server.stdout and server.stdout.readline() == "ready\n"
        yield f"rtsp://door:door@127.0.0.1:{port}/door"


def idle_shares(bundle: Path, video: Path) -> list[float]:
    """Of one core, at the same time: the daemon's, and OpenCV's for merely reading the stream."""
    with (
        served(video) as address,
        running(DOORFACE, "run", "--bundle", bundle, "--source", address) as daemon,
        running(sys.executable, "-c", READ_ONLY, address) as reader,
    ):
        time.sleep(SETTLE_S)
        before = [cpu_s_of(each.pid) for each in (daemon, reader)]
        time.sleep(WINDOW_S)
        assert daemon.poll() is None and reader.poll() is None
        return [(cpu_s_of(each.pid) - start) / WINDOW_S for each, start in zip((daemon, reader), before, strict=True)]


def idle_report(study: Study) -> str:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        bundle = nrc_bundle(study, Path(name))
        for title, (file, options) in STREAMS.items():
            video = looped_stream(study.clip("doorway-empty"), Path(name, file), "1920:1080", options)
            ours, stock = idle_shares(bundle, video)
            video.unlink()
            rows.append([title, f"{ours:.1%}", f"{stock:.1%}", f"{stock / ours:.1f}x"])
    return table(["Empty doorway, 1080p", "doorface", "OpenCV, only reading", "Ratio"], rows)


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
        options = f"{H264} {CONSTANT} -g 60"
        video = looped_stream(study.clip("doorway"), Path(name, "crowd.mp4"), "2560:1440", options, start_s=8)
        peaks = peaks_mb(updates(study, Path(name)), video)
    header = ["A crowd at 2560x1440", "After the start", "After one update", "After two"]
    return table(header, [["Peak memory", *(f"{each:.0f} MB" for each in peaks)]])


SECTIONS = {"idle-cpu": idle_report, "memory": memory_report}
