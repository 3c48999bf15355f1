"""One showing of something to the door's camera, and what the door makes of it."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from doorface.cameras.video_file import VideoFile
from doorface.service.budget import CpuBudget
from doorface.vision.model.arrays import Image
from doorface.vision.model.events import EventType
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face
from doorface.vision.model.profile import Profile, find_faces
from doorface.vision.model.resident import Resident
from doorface.vision.pipeline import Pipeline, TrackState
from doorface_trainer.enrol.photo import read_photo
from measure import scenes
from measure.spoofs import FPS, WIDTH
from measure.study import Study

ROOMS = 11
TURNING = (("nrc", "nrc/whole/*/*.mp4"), ("vidtimit", "head-turns/*.mp4"))
TURNING_S = 10


@dataclass(frozen=True)
class Outcome:
    recognized: bool
    authenticated_s: float | None
    """From the moment when the face is shown."""


@dataclass(frozen=True)
class Showing:
    household: Sequence[Resident]
    images: Iterable[Image]
    fps: float = FPS
    empty_s: float = 0
    """For how long the scene is empty at first."""
    budget: float | None = None
    """Under one, frames are dropped and work is spaced out as in the daemon, by the real CPU time."""

    def watched_by(self, profile: Profile, observe: Callable[[list[TrackState]], None] = lambda _: None) -> Outcome:
        pipeline, recognized, time_s = Pipeline(profile, self.household), False, 0.0
        bucket = CpuBudget(self.budget, lambda: time_s, time.process_time) if self.budget else None
        for index, image in enumerate(self.images):
            time_s, effort = index / self.fps, 1.0
            if bucket and not (effort := bucket.effort()):
                continue
            kinds = {event.type for event in pipeline.step(Frame(image, time_s), effort)}
            observe(pipeline.tracks)
            recognized |= EventType.RECOGNIZED in kinds
            if EventType.AUTHENTICATED in kinds:
                return Outcome(True, time_s - self.empty_s)
        return Outcome(recognized, None)


Trial = Callable[[Study], Iterator[Showing]]


def outcomes(study: Study, showings: Iterable[Showing]) -> Iterator[Outcome]:
    return (showing.watched_by(study.profile("learned")) for showing in showings)


def staged(
    household: Sequence[Resident],
    scene: Image,
    layers: Iterable[Image | None],
    seconds: float,
    change: scenes.Change = scenes.unchanged,
    fps: int = FPS,
) -> Showing:
    """The empty scene comes first."""
    return Showing(household, scenes.film(scene, layers, seconds, change, fps), fps, scenes.EMPTY_S)


def videos(study: Study, pattern: str) -> list[Path]:
    return sorted((study.data / "visits").glob(pattern))


def turning_videos(study: Study) -> list[tuple[str, Path]]:
    """Those in which a resident turns their head, each with its set of visits."""
    return [(visit_set, video) for visit_set, pattern in TURNING for video in videos(study, pattern)]


def rooms(study: Study, first: int = 0) -> Iterator[Image]:
    """The empty doorway, and photos of rooms and house fronts, round and round."""
    photos = sorted((study.data / "backgrounds").glob("*.jpg"))
    others = [read_photo(photo) for photo in photos[:: len(photos) // ROOMS][:ROOMS]]
    return itertools.islice(itertools.cycle([empty_doorway(study), *others]), first, None)


def empty_doorway(study: Study) -> Image:
    return next(VideoFile(study.clip("doorway-empty")).frames()).image


def face_in(study: Study, image: Image) -> Face | None:
    return next(iter(find_faces(study.profile("learned").detector, image, 24)), None)


@cache
def at_filming_rate(video: Path) -> list[Image]:
    return [frame.image for frame in VideoFile(video).sample(1 / FPS)]


def person_in(study: Study, video: Path) -> list[tuple[Image | None, Face | None]]:
    """Layers of the person alone, each with their face in it."""
    if video not in _PEOPLE:
        images = at_filming_rate(video)[: TURNING_S * FPS]
        scale = 0.8 * WIDTH / images[0].shape[1]
        _PEOPLE[video] = [scenes.pasted(image, face_in(study, image), scale) for image in images]
    return _PEOPLE[video]


_PEOPLE: dict[Path, list[tuple[Image | None, Face | None]]] = {}
