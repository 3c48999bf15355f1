"""Learning through the real commands: a site, a door on this machine, and its videos."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from doorface.cameras.video_file import VideoFile
from doorface.store.loader import BundleLoader
from doorface.store.store import Store
from doorface.vision.recognize.gallery import Gallery
from doorface_trainer.demo.samples import write_video
from measure.albums import albums_of
from measure.photo_visits import FPS, walk_up
from measure.study import Study
from measure.tables import table

BIN = Path(sys.executable).parent
# The second take of `nrc` is cut into visits of 3 s. The first of them teach, and the rest are scored.
TEACHING_VISITS = 2


def takes_of(study: Study) -> dict[str, tuple[Path, list[Path], list[Path]]]:
    """By name: the video whose first frame is enrolled, those of the visit that teaches, and the later visits."""
    nrc, days = study.data / "visits" / "nrc", study.data / "visits" / "head-turns"
    clips = {each.name: sorted(each.glob("*.mp4")) for each in sorted((nrc / "probe").iterdir())}
    takes = {
        name: (nrc / "enrol" / name / "take1.mp4", each[:TEACHING_VISITS], each[TEACHING_VISITS:])
        for name, each in clips.items()
    }
    return takes | {"three-days": (days / "day1.mp4", [days / "day2.mp4"], [days / "day3.mp4"])}


class OnePhotoSite:
    """People who are each enrolled from one frame of a video, at a door that keeps sightings."""

    def __init__(self, study: Study, root: Path, names: Sequence[str]) -> None:
        self.root, self.site, self.config = root, root / "site", root / "door" / "door.toml"
        self.store, self._takes = Store(root / "door" / "state"), takes_of(study)
        self.config.parent.mkdir()
        self.config.write_text("device_id = 'porch'\nstate_dir = 'state'\nruntime_dir = 'run'\nsightings = true\n")
        for name in names:
            (self.site / "people" / name).mkdir(parents=True)
            first = next(VideoFile(self._takes[name][0]).frames())
            cv2.imwrite(str(self.site / "people" / name / "only.jpg"), first.image)
        self.train("init", ".", *(["--weights", study.weights] if study.weights else []))
        self.train("add-door", "porch", "--config", self.config)
        self.train("apply", "--yes")

    def train(self, *words: object) -> str:
        done = _run("doorface-train", *words, folder=self.site)
        return done.stdout + done.stderr

    def events(self, video: Path) -> list[dict[str, object]]:
        done = _run("doorface", "run", "--config", self.config, "--source", video, folder=self.root)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def visit(self, video: Path) -> bool:
        """Whether it was authenticated."""
        return any(event["event_type"] == "authenticated" for event in self.events(video))

    def live_visit(self, name: str) -> Path:
        videos = list(map(VideoFile, self._takes[name][1]))
        images = [frame.image for video in videos for frame in video.frames()]
        return write_video(self.root / f"{name}-live.mp4", images, fps=round(videos[0].fps))

    def photo_visit(self, name: str) -> Path:
        cv2.imwrite(str(photo := self.root / f"{name}.jpg"), next(VideoFile(self._takes[name][1][0]).frames()).image)
        return write_video(self.root / f"{name}-photo.mp4", list(walk_up(photo, 192)), fps=FPS)

    def later_score(self, study: Study, name: str) -> float:
        """The mean score of the views of their later visits, against the face that the door runs."""
        loader = BundleLoader(self.store)
        loader.poll()
        assert loader.current
        (face,) = (each for each in loader.current.residents if each.person.name == name)
        albums, clips = albums_of(study, "learned"), self._takes[name][2]
        gallery = Gallery([face.manifold], albums.profile.thresholds.calibration)
        views = [view for clip in clips if (main := albums.findings(clip).main_face) for view in main.views]
        return float(np.mean([gallery.score(view.features, gallery.prior, 0)[0][0] for view in views]))

    def files(self) -> set[str]:
        return self.store.read().state.files


def _run(program: str, *words: object, folder: Path) -> "subprocess.CompletedProcess[str]":
    command = [str(word) for word in (BIN / program, *words)]
    return subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True)


def one_visit(study: Study) -> str:
    """Each person in turn is shown as a photo and then comes live, with an `apply` after each."""
    names, rows = list(takes_of(study)), []
    with tempfile.TemporaryDirectory() as folder:
        home = OnePhotoSite(study, Path(folder), names)
        for name in names:
            before, files = home.later_score(study, name), home.files()
            home.visit(home.photo_visit(name))
            home.train("apply")
            after_photo = home.later_score(study, name)
            is_authenticated = home.visit(home.live_visit(name))
            home.train("apply")
            scores = [f"{score:.3f}" for score in (before, after_photo, home.later_score(study, name))]
            sent = [len(home.store.files.content(file) or b"") for file in home.files() - files]
            rows.append([name, *scores, "yes" if is_authenticated else "no", f"{len(sent)}, {sum(sent) / 1000:.1f} kB"])
    header = ["Later views' mean score", "After a photo's visit", "After a live visit", "Authenticated", "Files sent"]
    return table(["Person", *header], rows)


SECTIONS = {"learning-one-visit": one_visit}
