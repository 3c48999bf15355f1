"""How much of a labelled clip's faces the tracks cover, and who is reported."""

import csv
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from doorface.bundle import Resident
from doorface.cameras.video_file import Frame, VideoFile
from doorface.events import Event, EventType
from doorface.geometry import Box
from doorface.pipeline import Pipeline, TrackState
from doorface.profile import Profile
from doorface.replay import play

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


def read_labels(video: Path) -> Boxes:
    labels: Boxes = defaultdict(dict)
    with video.with_suffix(".csv").open(newline="") as file:
        for row in csv.DictReader(file):
            labels[int(row["frame"])][int(row["id"])] = Box(*(float(row[key]) for key in "xywh"))
    return dict(labels)


def share_covered(video: Path, reported: Boxes) -> float:
    hits = [
        any(label.iou(box) >= MIN_IOU for box in reported.get(frame, {}).values())
        for frame, labels in read_labels(video).items()
        for label in labels.values()
        if label.w >= MIN_WIDTH_PX.get(video.stem, 0)
    ]
    return sum(hits) / len(hits)


def measure_clip(video: Path, profile: Profile, household: Sequence[Resident]) -> Coverage:
    reported: Boxes = {}

    def record(index: int, _: Frame, tracks: list[TrackState]) -> None:
        reported[index] = {track.number: track.face.box for track in tracks}

    events = [event for _, event in play(Pipeline(profile, household), VideoFile(video), [record])]
    labels = read_labels(video)
    unknowns = Counter(_followed(event.track, reported, labels) for event in events if event.type is EventType.UNKNOWN)
    ratio = sum(map(len, reported.values())) / sum(map(len, labels.values()))
    return Coverage(share_covered(video, reported), ratio, events, unknowns)


def _followed(track: int, reported: Boxes, labels: Boxes) -> int | None:
    """The labelled person under the track in the most frames."""
    frames = Counter(
        person
        for frame, boxes in reported.items()
        for person, label in labels.get(frame, {}).items()
        if track in boxes and label.iou(boxes[track]) >= MIN_IOU
    )
    return frames.most_common(1)[0][0] if frames else None
