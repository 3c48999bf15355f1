"""What a build costs."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from measure.albums import lfw_albums
from measure.processes import DOORFACE, children_cpu_s
from measure.study import Study
from measure.tables import table

REBUILDS = 5
LOOP_S, VIDEO_S = 10, 600


def _build_cpu_s(study: Study, people: Path) -> float:
    """The cache is kept from build to build."""
    cache = people.with_name("cache")
    command = [DOORFACE.with_name("doorface-train"), "build", people, "-o", cache.with_suffix(".doorface")]
    command += ["--cache", cache, "--jobs", "1", *(["--weights", study.weights] if study.weights else [])]
    before = children_cpu_s()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return children_cpu_s() - before


def _row(study: Study, title: str, people: Path, repeats: int = 1) -> list[object]:
    return [title, f"{median(_build_cpu_s(study, people) for _ in range(repeats)):.2f}"]


def _table(rows: list[list[object]]) -> str:
    return table(["Build", "CPU s"], rows)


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
        rows += [_row(study, "10 people", people), _row(study, "10 people, unchanged", people, REBUILDS)]
        add(10, 100)
        rows.append(_row(study, "90 people added", people))
        add(100, 101)
        return _table([*rows, _row(study, "One added to 100", people)])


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
        return _table([_row(study, "A 10-minute 1080p video", people), _row(study, "The same, unchanged", people)])


SECTIONS = {"build-photos-cpu": photos, "build-video-cpu": video}
