"""Who is authenticated by simply walking up, in the real doorway clip."""

import csv
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import cv2

from doorface.cameras.video_file import VideoFile
from doorface.errors import DoorfaceError
from doorface.playback.replay import DEFAULT_CAMERA, play
from doorface.vision.model.box import Box
from doorface.vision.model.events import Event, EventType, Person
from doorface.vision.model.geometry import crop
from doorface.vision.model.resident import Resident
from doorface.vision.pipeline import Pipeline
from doorface_trainer.enrol.build import enrol
from doorface_trainer.enrol.people import find_people
from measure.study import Study
from measure.trials import Outcome

MIN_WIDTH_PX, CROP_MARGIN = 55, 1.6


def walker_household(study: Study, photos: int) -> list[Resident]:
    """Each person, enrolled from crops that are evenly spaced inside the near part of their own pass."""
    passes: dict[str, list[tuple[int, Box]]] = defaultdict(list)
    with study.clip("doorway").with_suffix(".csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if float(row["w"]) >= MIN_WIDTH_PX:
                passes[row["id"]].append((int(row["frame"]), Box(*(float(row[key]) for key in "xywh"))))
    chosen: dict[int, list[tuple[str, Box]]] = defaultdict(list)
    for name, boxes in passes.items():
        for index, box in dict.fromkeys(boxes[len(boxes) * (step + 1) // (photos + 1)] for step in range(photos)):
            chosen[index].append((name, box))
    with tempfile.TemporaryDirectory() as people:
        for index, frame in enumerate(VideoFile(study.clip("doorway")).frames()):
            for name, box in chosen[index]:
                Path(people, name).mkdir(exist_ok=True)
                cv2.imwrite(f"{people}/{name}/{index}.png", crop(frame.image, box.scaled(CROP_MARGIN))[0])
        household = []
        for folder in find_people(Path(people)):
            with suppress(DoorfaceError):
                household.append(enrol(folder, study.profile("learned"))[0])
    return household


def walkers(study: Study, photos: int, can_hurry: bool = True) -> Iterator[Outcome]:
    """One for each person who could be enrolled, as `replay` sees them. The delay counts from their name."""
    household, video = walker_household(study, photos), VideoFile(study.clip("doorway"))
    pipeline = Pipeline(study.profile("learned"), household)
    events: Iterator[tuple[float, Event]] = play(pipeline, video)
    if not can_hurry:
        events = ((frame.time_s, e) for frame in video.thinned(DEFAULT_CAMERA.max_fps) for e in pipeline.step(frame))
    first: dict[tuple[Person | None, EventType], float] = {}
    for time_s, event in events:
        first.setdefault((event.person, event.type), time_s)
    for resident in household:
        named_s, proven_s = (
            first.get((resident.person, kind)) for kind in (EventType.RECOGNIZED, EventType.AUTHENTICATED)
        )
        yield Outcome(named_s is not None, proven_s - named_s if proven_s and named_s else None)
