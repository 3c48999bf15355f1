"""What a build costs. With DOORFACE_OTHER_BIN set to another version's `bin` folder, that one runs beside it."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from measure.albums import lfw_albums
from measure.processes import children_cpu_s
from measure.study import Study
from measure.tables import table

REBUILDS = 5
LOOP_S, VIDEO_S = 10, 600


def _build_cpu_s(study: Study, bin_folder: Path, people: Path, cache: Path) -> float:
    command = [bin_folder / "doorface-train", "build", people, "-o", cache.with_suffix(".doorface"), "--cache", cache]
    command += ["--weights", study.weights] if study.weights else []
    before = children_cpu_s()
    subprocess.run([*map(str, command), "--jobs", "1"], check=True, capture_output=True)
    return children_cpu_s() - before


def _compare(study: Study, title: str, people: Path, repeats: int = 1) -> list[object]:
    """The versions take turns, and each keeps its own cache from row to row."""
    bins = [Path(sys.executable).parent, *map(Path, filter(None, [os.environ.get("DOORFACE_OTHER_BIN")]))]
    runs = [
        [_build_cpu_s(study, each, people, people.with_name(f"cache-{index}")) for index, each in enumerate(bins)]
        for _ in range(repeats)
    ]
    own, *other = map(median, zip(*runs, strict=True))
    return [title, f"{own:.2f}", *([f"{other[0]:.2f}", f"{other[0] / own:.1f}"] if other else ["-", "-"])]


def _table(rows: list[list[object]]) -> str:
    return table(["Build", "CPU s", "Other version", "Times less"], rows)


def photos(study: Study) -> str:
    albums = lfw_albums(study, 101)
    with tempfile.TemporaryDirectory() as folder:
        people, rows = Path(folder) / "people", []

        def add(start: int, end: int) -> None:
            for album in albums[start:end]:
                (people / album[0].parent.name).mkdir(parents=True)
                for photo in album:
                    shutil.copyfile(photo, people / album[0].parent.name / photo.name)

        add(0, 10)
        rows += [_compare(study, "10 people", people), _compare(study, "10 people, unchanged", people, REBUILDS)]
        add(10, 100)
        rows.append(_compare(study, "90 people added", people))
        add(100, 101)
        return _table([*rows, _compare(study, "One added to 100", people)])


def video(study: Study) -> str:
    """A head that turns, with sensor noise, as H.264 at 30 fps and 8 Mbit/s with a key frame every 2 s."""
    with tempfile.TemporaryDirectory() as folder:
        loop, clip = Path(folder) / "loop.mp4", Path(folder) / "people" / "ann" / "clip.mp4"
        clip.parent.mkdir(parents=True)
        source = study.data / "visits" / "head-turns" / "day2.mp4"
        picture = "scale=1440:1080,pad=1920:1080:240:0,fps=30,noise=alls=4:allf=t"
        coding = ["-c:v", "libx264", "-preset", "veryfast", "-threads", 1, "-b:v", "8M", "-g", 60]
        for arguments in (
            ["-i", source, "-t", LOOP_S, "-vf", picture, *coding, loop],
            ["-stream_loop", VIDEO_S // LOOP_S - 1, "-i", loop, "-c", "copy", clip],
        ):
            subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True)
        people = clip.parents[1]
        return _table(
            [_compare(study, "A 10-minute 1080p video", people), _compare(study, "The same, unchanged", people)]
        )


SECTIONS = {"build-photos-cpu": photos, "build-video-cpu": video}
