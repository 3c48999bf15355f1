"""Finds the faces in one file, with the device's own detector, tracker and features."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from doorface.arrays import Floats, Image
from doorface.cameras.video_file import VideoFile
from doorface.errors import DoorfaceError
from doorface.events import Reason
from doorface.geometry import Face, bounds
from doorface.profile import Profile, find_faces
from doorface.recognize.manifold import TRANSITION_STEP_S, unit
from doorface.recognize.weber import crop_features
from doorface.scene import DEFAULT_MIN_FACE_PX
from doorface.timing import is_due
from doorface.track.tracker import Tracker
from doorface_trainer.enrol.people import is_photo
from doorface_trainer.photo import read_photo

MAX_VIDEO_MINUTES = 30
# A long video is sampled more thinly.
MAX_VIEWS_PER_VIDEO = 600
# In a large picture, a face smaller than this share of the short side is not the subject.
MIN_FACE_SHARE = 0.03


@dataclass(frozen=True, eq=False)
class Sample:
    """One view. `prominence` is higher for a large face near the middle."""

    features: Floats
    time_s: float
    prominence: float
    crop: Floats | None = None
    parameters: Floats | None = None


@dataclass(frozen=True, eq=False)
class Appearance:
    """One face in a photo, or an unbroken run of views of one face in a video."""

    file: Path
    samples: list[Sample]

    @cached_property
    def features(self) -> Floats:
        return unit(np.mean([sample.features for sample in self.samples], axis=0))


@dataclass
class Findings:
    appearances: list[Appearance] = field(default_factory=list)
    flaws: Counter[Reason] = field(default_factory=Counter)


def extract(path: Path, profile: Profile) -> Findings:
    findings = Findings()
    runs: defaultdict[int, list[list[Sample]]] = defaultdict(list)
    for number, image, face, time_s in _photo_faces(path, profile) if is_photo(path) else _video_faces(path, profile):
        view = profile.aligner.align(image, face)
        if flaw := profile.thresholds.enrolled.flaw(view):
            findings.flaws[flaw] += 1
            continue
        crop = crop_features(image, face) if profile.search else None
        sample = Sample(profile.extractor.extract(view), time_s, _prominence(face, image), crop, view.parameters)
        # A cut in the video, or someone passing in front, can hand a track to another person.
        if (
            not runs[number]
            or runs[number][-1][-1].features @ sample.features < profile.thresholds.same_person_likeness
        ):
            runs[number].append([])
        runs[number][-1].append(sample)
    findings.appearances = [Appearance(path, run) for track in runs.values() for run in track]
    return findings


def _photo_faces(path: Path, profile: Profile) -> Iterator[tuple[int, Image, Face, float]]:
    image = read_photo(path)
    faces = find_faces(profile.detector, image, _min_face_px(image))
    return ((number, image, face, 0.0) for number, face in enumerate(faces))


def _video_faces(path: Path, profile: Profile) -> Iterator[tuple[int, Image, Face, float]]:
    video = VideoFile(path)
    if video.duration_s > MAX_VIDEO_MINUTES * 60:
        raise DoorfaceError(f"the video {path} is longer than the limit of {MAX_VIDEO_MINUTES} minutes")
    interval_s = max(TRANSITION_STEP_S, video.duration_s / MAX_VIEWS_PER_VIDEO)
    tracker = None
    sampled_s = -math.inf
    for frame in video.frames():
        if not is_due(frame.time_s, sampled_s, interval_s):
            continue
        sampled_s = frame.time_s
        tracker = tracker or Tracker(profile, _min_face_px(frame.image))
        tracker.update(frame.image, frame.time_s, wanted=tracker.tracks)
        for track in tracker.tracks:
            if face := track.sighting or track.carried:
                yield track.number, frame.image, face, frame.time_s


def _min_face_px(image: Image) -> float:
    return max(DEFAULT_MIN_FACE_PX, MIN_FACE_SHARE * int(min(image.shape[:2])))


def _prominence(face: Face, image: Image) -> float:
    frame = bounds(image)
    return face.box.area / frame.area * math.exp(-8 * (math.dist(face.box.centre, frame.centre) / frame.size) ** 2)
