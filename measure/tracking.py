"""How much of a labelled clip's faces the tracks cover, and who is reported."""

import csv
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from doorface.cameras.video_file import VideoFile
from doorface.playback.benchmark import Costs, measure_costs
from doorface.playback.replay import play
from doorface.vision.model.box import Box
from doorface.vision.model.events import Event, EventType
from doorface.vision.model.frame import Frame
from doorface.vision.model.resident import Resident
from doorface.vision.model.shortcuts import Shortcuts
from doorface.vision.pipeline import Pipeline, TrackState
from measure.study import Study
from measure.tables import table
from measure.visits import SETS

CLIPS = ("david", "man", "doorway", "girl")
MIN_IOU = 0.3
MIN_WIDTH_PX = {"doorway": 40}

Boxes = dict[int, dict[int, Box]]
"""By frame, then by person or track."""


@dataclass(frozen=True)
class Coverage:
    covered: float
    boxes_per_label: float
    events: list[Event]
    unknowns_by_person: Counter[int | None]
    """None counts the tracks that follow no labelled person."""
    costs: Costs


def read_boxes(video: Path) -> Boxes:
    labels: Boxes = defaultdict(dict)
    with video.with_suffix(".csv").open(newline="") as file:
        for row in csv.DictReader(file):
            labels[int(row["frame"])][int(row["id"])] = Box(*(float(row[key]) for key in "xywh"))
    return dict(labels)


def share_covered(video: Path, reported: Boxes) -> float:
    hits = [
        any(label.iou(box) >= MIN_IOU for box in reported.get(frame, {}).values())
        for frame, labels in read_boxes(video).items()
        for label in labels.values()
        if label.w >= MIN_WIDTH_PX.get(video.stem, 0)
    ]
    return sum(hits) / len(hits)


def measure_clip(
    study: Study,
    profile_name: str,
    clip: str,
    shortcuts: Shortcuts | None = None,
    household: Sequence[Resident] | None = None,
) -> Coverage:
    """The household is by default the people of `nrc`. Everyone in the clip is a stranger to it."""
    video, profile = study.clip(clip), study.profile(profile_name)
    household = household or study.residents(profile_name, "nrc")
    reported: Boxes = {}

    def record(index: int, _: Frame, tracks: list[TrackState]) -> None:
        reported[index] = {track.number: track.face.box for track in tracks}

    profile = replace(profile, shortcuts=shortcuts or profile.shortcuts)
    costs = measure_costs(profile, household, VideoFile(video).frames(), record)
    events = costs.events
    labels = read_boxes(video)
    unknowns = Counter(_followed(event.track, reported, labels) for event in events if event.type is EventType.UNKNOWN)
    ratio = sum(map(len, reported.values())) / sum(map(len, labels.values()))
    return Coverage(share_covered(video, reported), ratio, events, unknowns, costs)


def _followed(track: int, reported: Boxes, labels: Boxes) -> int | None:
    """The labelled person under the track in the most frames."""
    frames = Counter(
        person
        for frame, boxes in reported.items()
        for person, label in labels.get(frame, {}).items()
        if track in boxes and label.iou(boxes[track]) >= MIN_IOU
    )
    return frames.most_common(1)[0][0] if frames else None


def report(study: Study, profile_name: str) -> str:
    rows = []
    for clip in CLIPS:
        result = measure_clip(study, profile_name, clip)
        people = {person for labels in read_boxes(study.clip(clip)).values() for person in labels}
        reported = f"{len(people & result.unknowns_by_person.keys())} of {len(people)}"
        names = sum(event.type is EventType.RECOGNIZED for event in result.events)
        rows.append(
            [
                clip,
                f"{result.covered:.1%}",
                f"{result.boxes_per_label:.2f}",
                reported,
                result.unknowns_by_person.total(),
                names,
            ]
        )
    header = ["Clip", "Faces covered", "Boxes per label", "People reported `unknown`", "`unknown` events", "Names"]
    pipeline = Pipeline(study.profile(profile_name), study.residents(profile_name, "nrc"))
    events = list(play(pipeline, VideoFile(study.clip("doorway-empty"))))
    return f"{table(header, rows)}\n\nEvents in `doorway-empty`: {len(events)}."


def households_report(study: Study) -> str:
    """A stranger's scores set how often the face is looked at, so the household can change how it is tracked."""
    parts = {"all": slice(None), "first half": slice(0, None, 2), "second half": slice(1, None, 2)}
    rows = []
    for name in SETS:
        households = [study.residents("classic", name)[part] for part in parts.values()]
        rows.append(
            [name, *(f"{measure_clip(study, 'classic', 'david', None, each).covered:.1%}" for each in households)]
        )
    return table(["Household", *parts], rows)


SECTIONS = {
    "classic-households": households_report,
    "tracking": partial(report, profile_name="learned"),
    "classic-tracking": partial(report, profile_name="classic"),
}
