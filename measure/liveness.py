"""Who is authenticated: live heads, real prints, and simulated photos and screens."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from doorface.cameras.video_file import VideoFile
from doorface.vision.model.arrays import Image
from doorface.vision.model.events import EventType
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import resize
from doorface.vision.model.profile import find_faces
from doorface.vision.model.resident import Resident
from doorface.vision.pipeline import Pipeline
from doorface_trainer.fit.photos import photos_in
from doorface_trainer.photo import read_photo
from measure import spoofs
from measure.study import Study, images_of
from measure.tables import table

LOOPED_S = 20
HELD_S = 10
TURNED_DEG = 15


@dataclass(frozen=True)
class Outcome:
    recognized: bool
    authenticated_s: float | None


def watch(study: Study, household: Sequence[Resident], images: Iterable[Image], fps: float) -> Outcome:
    pipeline, recognized = Pipeline(study.profile("learned"), household), False
    for index, image in enumerate(images):
        kinds = {event.type for event in pipeline.step(Frame(image, index / fps))}
        recognized |= EventType.RECOGNIZED in kinds
        if EventType.AUTHENTICATED in kinds:
            return Outcome(True, index / fps)
    return Outcome(recognized, None)


def live(study: Study, visit_set: str, pattern: str) -> Iterator[Outcome]:
    for video in sorted((study.data / "visits").glob(pattern)):
        clip = VideoFile(video)
        yield watch(study, study.residents("learned", visit_set), (frame.image for frame in clip.frames()), clip.fps)


def prints(study: Study) -> Iterator[Outcome]:
    for video in sorted((study.data / "visits").glob("nuaa/print/*/*.mp4")):
        images, fps = images_of(video), VideoFile(video).fps
        looped = itertools.islice(itertools.cycle([*images, *images[-2:0:-1]]), round(LOOPED_S * fps))
        yield watch(study, study.residents("learned", "nuaa"), looped, fps)


def _rooms(study: Study) -> Iterator[Image]:
    for photo in itertools.cycle(photos_in(study.data / "backgrounds")):
        yield resize(read_photo(photo), spoofs.WIDTH, spoofs.HEIGHT)


def _stills(study: Study, video: Path) -> list[Image]:
    """The most frontal picture of the clip, and then the one nearest to a glance aside."""
    profile, turns = study.profile("learned"), []
    images = images_of(video)
    for image in images[:: max(1, len(images) // 20)]:
        for face in find_faces(profile.detector, image, 24)[:1]:
            turns.append((abs(profile.aligner.align(image, face).yaw_deg), image, face))
    return [spoofs.still_of(*min(turns, key=lambda turn: abs(turn[0] - goal))[1:]) for goal in (0, TURNED_DEG)]


def held_stills(study: Study, count: int = 1, every: int = 1, **movement: float) -> Iterator[Outcome]:
    """Each resident's own enrolment picture, which matches best. With a `count` of 2, two are swapped."""
    rng, rooms = np.random.default_rng(0), _rooms(study)
    for visit_set in ("nrc", "nuaa", "vidtimit"):
        for folder in sorted((study.data / "visits" / visit_set / "enrol").iterdir())[::every]:
            stills = _stills(study, min(folder.glob("*.mp4")))[:count]
            images = spoofs.swapped(stills, spoofs.waving(rng, HELD_S, **movement), next(rooms), rng)
            yield watch(study, study.residents("learned", visit_set), images, spoofs.FPS)


def screens(study: Study, width_px: float, shake_px: float) -> Iterator[Outcome]:
    """The clips that are authenticated when shown directly."""
    rng, rooms = np.random.default_rng(0), _rooms(study)
    for visit_set, pattern in (("nrc", "nrc/whole/*/*.mp4"), ("vidtimit", "head-turns/*.mp4")):
        for video in sorted((study.data / "visits").glob(pattern)):
            fps = VideoFile(video).fps / 2
            images = spoofs.on_screen(images_of(video)[::2], next(rooms), rng, width_px, shake_px)
            yield watch(study, study.residents("learned", visit_set), images, fps)


TRIALS: dict[str, Callable[[Study], Iterator[Outcome]]] = {
    "Live: `nrc/whole`": lambda study: live(study, "nrc", "nrc/whole/*/*.mp4"),
    "Live: `head-turns`": lambda study: live(study, "vidtimit", "head-turns/*.mp4"),
    "Live: 3 s `nrc` visits, unprompted": lambda study: live(study, "nrc", "nrc/probe/*/*.mp4"),
    "Live: `nuaa` visits, holding still": lambda study: live(study, "nuaa", "nuaa/probe/*/*.mp4"),
    "Real prints, looped to 20 s": prints,
    "Flat still, shaken": lambda study: held_stills(study, shake_px=6),
    "Flat still, tilted to 60°": lambda study: held_stills(study, yaw_deg=60, pitch_deg=60),
    "Two stills, swapped": lambda study: held_stills(study, 2, yaw_deg=10, pitch_deg=10),
    "Still bent 60°, turned ±45°": lambda study: held_stills(study, yaw_deg=45, bend_deg=60),
    "Still bent 120°, turned ±45°": lambda study: held_stills(study, yaw_deg=45, bend_deg=120),
    "Video on a screen, in the hand": lambda study: screens(study, 250, 1.5),
    "Video on a screen, on a stand": lambda study: screens(study, 250, 0),
    "Video that fills the view, in the hand": lambda study: screens(study, 520, 1.5),
    "Video that fills the view, on a stand": lambda study: screens(study, 520, 0),
}


def row(name: str, outcomes: Sequence[Outcome]) -> list[object]:
    delays = [each.authenticated_s for each in outcomes if each.authenticated_s is not None]
    recognized = sum(each.recognized for each in outcomes)
    return [name, len(outcomes), recognized, len(delays), f"{median(delays):.1f} s" if delays else ""]


def report(study: Study) -> str:
    rows = [row(name, list(trial(study))) for name, trial in TRIALS.items()]
    return table(["Shown to the camera", "Clips", "`recognized`", "`authenticated`", "Median delay"], rows)


SECTIONS = {"liveness": report}
