"""Plays one visit through the door's own pipeline, and keeps what the evaluation needs."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from doorface.bundle.archive import Bundle
from doorface.errors import DoorfaceError
from doorface.playback.replay import play
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.events import Event
from doorface.vision.model.frame import Frame
from doorface.vision.model.profile import Profile
from doorface.vision.model.watch import Watch
from doorface.vision.pipeline import Pipeline, TrackState
from doorface.vision.profiles import load_profile
from doorface_trainer.enrol.extraction import open_video
from doorface_trainer.enrol.people import is_photo
from doorface_trainer.photo import read_photo, to_jpeg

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


def player(bundle: Bundle) -> Callable[[Path], Played]:
    return partial(play_visit, load_profile(bundle.profile, bundle.models), bundle)


def play_visit(profile: Profile, bundle: Bundle, file: Path) -> Played:
    pipeline, record = Pipeline(profile, bundle.residents, Watch(keep_portraits=True)), _Record()
    if is_photo(file):
        try:
            photo = read_photo(file)
        except DoorfaceError as error:
            return Played(failure=str(error))
        events = list(_hold_still(pipeline, photo, record))
    else:
        events = list(play(pipeline, open_video(file), [record]))
    return Played(
        [(offset_s, replace(event, portrait=None)) for offset_s, event in events],
        record.first_seen_s,
        np.max([_sustained(views) for views in record.scores.values()], axis=0) if record.scores else None,
        {event.track: to_jpeg(event.portrait, PICTURE_PX) for _, event in events if event.portrait is not None},
        record.first_frame,
    )


class _Record:
    def __init__(self) -> None:
        self.first_frame = b""
        self.first_seen_s: dict[int, float] = {}
        self.scores: defaultdict[int, list[Floats]] = defaultdict(list)

    def __call__(self, _: int, frame: Frame, tracks: list[TrackState]) -> None:
        self.first_frame = self.first_frame or to_jpeg(frame.image, PICTURE_PX)
        for track in tracks:
            self.first_seen_s.setdefault(track.number, frame.time_s)
            if track.scores is not None:
                self.scores[track.number].append(track.scores)


def _hold_still(pipeline: Pipeline, photo: Image, record: _Record) -> Iterator[tuple[float, Event]]:
    for index in range(STILL_SECONDS * STILL_FPS):
        frame = Frame(photo, index / STILL_FPS)
        yield from ((frame.time_s, event) for event in pipeline.step(frame))
        record(index, frame, pipeline.tracks)
    yield from ((STILL_SECONDS, event) for event in pipeline.end_scene())


def _sustained(views: list[Floats]) -> Floats:
    windows = np.lib.stride_tricks.sliding_window_view(views, min(SUSTAINED_VIEWS, len(views)), axis=0)
    return np.asarray(windows.mean(axis=-1).max(axis=0))
