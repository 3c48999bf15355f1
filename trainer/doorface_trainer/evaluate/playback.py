"""Plays one visit through the door's own pipeline, and keeps what the evaluation needs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from doorface.bundle.archive import Bundle
from doorface.cameras.video_file import VideoFile
from doorface.errors import DoorfaceError
from doorface.playback.replay import play
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.events import Event
from doorface.vision.model.frame import Frame
from doorface.vision.model.profile import Profile
from doorface.vision.model.resident import Resident
from doorface.vision.model.watch import Watch
from doorface.vision.pipeline import Pipeline, TrackState
from doorface.vision.profiles import load_profile
from doorface_trainer.enrol.extraction import open_video
from doorface_trainer.enrol.people import is_photo
from doorface_trainer.enrol.photo import read_photo, to_jpeg

STILL_SECONDS = 2
STILL_FPS = 10
# The door never names anyone on one view, so one lucky view is no visit's score.
SUSTAINED_VIEWS = 3
PICTURE_PX = 192


@dataclass(frozen=True, eq=False)
class Played:
    events: list[tuple[float, Event]] = field(default_factory=list)
    """With their offsets in seconds."""
    first_seen_s: dict[int, float] = field(default_factory=dict)
    """By track."""
    scores: Floats | None = None
    """Each resident's best mean over consecutive views of one track, or None if no face was read."""
    portraits: dict[int, bytes] = field(default_factory=dict)
    """JPEGs, by track."""
    first_frame: bytes = b""
    failure: str | None = None
    """Why the photo could not be read."""
    last_seen_s: dict[int, float] = field(default_factory=dict)
    """By track."""


def player(bundle: Bundle, loaded: Profile | None = None) -> Callable[[Path], Played]:
    """`loaded`, if given, is the bundle's profile, and saves loading its models again."""
    profile = loaded or load_profile(bundle.profile, bundle.models)
    # Each visit gets a new pipeline, and with many residents its matcher would cost more than a photo's visit.
    matcher = profile.matcher(bundle.residents)
    return partial(play_visit, replace(profile, matcher=lambda _: matcher), bundle)


def play_visit(profile: Profile, bundle: Bundle, file: Path) -> Played:
    """Plays a video, or holds a photo still in front of the camera."""
    if not is_photo(file):
        return play_video(profile, bundle.residents, open_video(file))
    try:
        photo = read_photo(file)
    except DoorfaceError as error:
        return Played(failure=str(error))
    return play_images(profile, bundle.residents, [photo] * (STILL_SECONDS * STILL_FPS), STILL_FPS)


def play_video(profile: Profile, residents: Sequence[Resident], video: VideoFile) -> Played:
    record = _Record()
    return record.played(list(play(Pipeline(profile, residents, Watch(keep_portraits=True)), video, [record])))


def play_images(profile: Profile, residents: Sequence[Resident], images: Iterable[Image], fps: float) -> Played:
    pipeline, record = Pipeline(profile, residents, Watch(keep_portraits=True)), _Record()
    events, end_s = [], 0.0
    for index, image in enumerate(images):
        frame, end_s = Frame(image, index / fps), (index + 1) / fps
        events += [(frame.time_s, event) for event in pipeline.step(frame)]
        record(index, frame, pipeline.tracks)
    return record.played(events + [(end_s, event) for event in pipeline.end_scene()])


class _Record:
    def __init__(self) -> None:
        self.first_frame = b""
        self.first_seen_s: dict[int, float] = {}
        self.last_seen_s: dict[int, float] = {}
        self.scores: defaultdict[int, list[Floats]] = defaultdict(list)

    def __call__(self, _: int, frame: Frame, tracks: list[TrackState]) -> None:
        self.first_frame = self.first_frame or to_jpeg(frame.image, PICTURE_PX)
        for track in tracks:
            self.first_seen_s.setdefault(track.number, frame.time_s)
            self.last_seen_s[track.number] = frame.time_s
            if track.scores is not None:
                self.scores[track.number].append(track.scores)

    def played(self, events: list[tuple[float, Event]]) -> Played:
        return Played(
            [(offset_s, replace(event, portrait=None)) for offset_s, event in events],
            self.first_seen_s,
            np.max([_sustained(views) for views in self.scores.values()], axis=0) if self.scores else None,
            {event.track: to_jpeg(event.portrait, PICTURE_PX) for _, event in events if event.portrait is not None},
            self.first_frame,
            last_seen_s=self.last_seen_s,
        )


def _sustained(views: list[Floats]) -> Floats:
    windows = np.lib.stride_tricks.sliding_window_view(views, min(SUSTAINED_VIEWS, len(views)), axis=0)
    return np.asarray(windows.mean(axis=-1).max(axis=0))
