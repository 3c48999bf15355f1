"""Runs the pipeline over files at full effort, as fast as it can, with the same result each time."""

import csv
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from doorface.bundle.archive import Bundle
from doorface.bundle.self_test import tested_profile
from doorface.cameras.settings import CameraSettings
from doorface.cameras.video_file import VideoFile
from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.playback.annotate import annotated_video
from doorface.store.visit_id import visit_id
from doorface.vision.liveness.second_view import SecondView
from doorface.vision.model.events import Event
from doorface.vision.model.frame import Frame
from doorface.vision.model.watch import Watch
from doorface.vision.pipeline import EVERYTHING, Pipeline, TrackState

DEFAULT_CAMERA = CameraSettings()
# Containers round their timestamps differently.
SAME_MOMENT_S = 0.002

Observer = Callable[[int, Frame, list[TrackState]], None]
"""Is shown each frame's index, the frame and its live tracks."""


def play(
    pipeline: Pipeline,
    video: VideoFile,
    observers: Sequence[Observer] = (),
    max_fps: float = CameraSettings.max_fps,
    observe_all: bool = False,
    second_video: VideoFile | None = None,
) -> Iterator[tuple[float, Event]]:
    """Each event with its offset in seconds. Open tracks end with the file, even a damaged one.

    Frames beyond the door's `max_fps` are left out where that saves decoding, except while a resident walks up.
    With `observe_all` the observers see those too, with the tracks as they last were, so observing changes no event.
    A pipeline that has a second view takes its frames from `second_video`, which starts at the same moment.
    """
    time_s = 0.0
    damage = None
    second_frames = second_video.frames() if second_video else iter(())
    upcoming = next(second_frames, None)
    try:
        for index, frame, is_analysed in _frames(pipeline, video, max_fps, observe_all):
            if is_analysed:
                time_s = frame.time_s
                second = pipeline.second
                while second and second.is_wanted(time_s) and upcoming and upcoming.time_s <= time_s + SAME_MOMENT_S:
                    second.add(upcoming)
                    upcoming = next(second_frames, None)
                yield from ((time_s, event) for event in pipeline.step(frame))
            for observe in observers:
                observe(index, frame, pipeline.tracks)
    except DoorfaceError as error:
        damage = error
    yield from ((time_s, event) for event in pipeline.end_scene())
    if damage:
        raise damage


def _frames(pipeline: Pipeline, video: VideoFile, max_fps: float, wants_all: bool) -> Iterator[tuple[int, Frame, bool]]:
    """Each frame with its index, and whether it is among the thinned ones."""
    every = enumerate(video.frames()) if wants_all and video.can_thin(max_fps) else None
    for count, frame in enumerate(video.thinned(max_fps, lambda: pipeline.wants_every_frame)):
        index = count
        for index, between in every or ():
            if between.time_s >= frame.time_s:
                break
            yield index, between, False
        yield index, frame, True
    yield from ((index, frame, False) for index, frame in every or ())


def replay(
    bundle: Bundle,
    sources: Sequence[str],
    tracks: Path | None = None,
    annotate: Path | None = None,
    watch: Watch = EVERYTHING,
    camera: CameraSettings = DEFAULT_CAMERA,
    second_source: Path | None = None,
) -> Iterator[str]:
    """One JSON line for each event."""
    # Open every file first, so that a mistyped name fails at once.
    videos = [VideoFile(Path(source), camera.pixel_aspect) for source in sources]
    second_video = VideoFile(second_source, camera.pixel_aspect) if second_source else None
    profile = tested_profile(bundle)
    with ExitStack() as outputs:
        observers: list[Observer] = []
        if tracks:
            observers.append(outputs.enter_context(_track_table(tracks)))
        draw = outputs.enter_context(annotated_video(annotate, videos[0].fps, watch)) if annotate else None
        for index, (source, video) in enumerate(zip(sources, videos, strict=True)):
            pipeline = Pipeline(profile, bundle.residents, watch, SecondView() if second_video else None)
            shown: list[Observer] = [*observers, partial(draw, pipeline)] if draw else observers
            for offset_s, event in play(pipeline, video, shown, camera.max_fps, bool(shown), second_video):
                # Counted from 1970, so that a replay repeats exactly and never passes for a fresh event.
                time = datetime.fromtimestamp(offset_s, timezone.utc)
                visit = visit_id(f"{index}:{source}", event.track)
                place = {"visit": visit, "source": source, "offset_s": round(offset_s, 3)}
                margins = {rule: round(margin, 2) for rule, margin in event.margins.items()}
                extra = {**place, "margins": margins} if margins else place
                yield json.dumps(event.payload(time, "replay", bundle.id) | extra)


@contextmanager
def _track_table(path: Path) -> Iterator[Observer]:
    with replacing(path) as draft, draft.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["frame", "id", "x", "y", "w", "h"])

        def write(index: int, _: Frame, tracks: list[TrackState]) -> None:
            for track in tracks:
                box = track.face.box
                table.writerow([index, track.number, *(f"{value:.1f}" for value in (box.x, box.y, box.w, box.h))])

        yield write
