"""Finds the faces in one file, with the device's own detector, tracker and features."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from doorface.cameras.video_file import VideoFile
from doorface.errors import DoorfaceError
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face, bounds, grey_of, upright_transform, warp
from doorface.vision.model.manifold import TRANSITION_STEP_S, unit
from doorface.vision.model.profile import Profile, find_faces
from doorface.vision.model.thresholds import Thresholds
from doorface.vision.model.view import View, ViewLimits
from doorface.vision.model.watch import DEFAULT_MIN_FACE_PX
from doorface.vision.track.tracker import Tracker
from doorface_trainer.enrol.classic import view_extras
from doorface_trainer.enrol.findings import Appearance, ExtractedView, Findings
from doorface_trainer.enrol.hdr import tone_mapping
from doorface_trainer.enrol.people import is_photo
from doorface_trainer.enrol.photo import read_photo, to_jpeg
from doorface_trainer.enrol.poses import head_pose

MAX_VIDEO_MINUTES = 30
# A long video is sampled more thinly.
MAX_VIEWS_PER_VIDEO = 400
# In a large picture, a face smaller than this share of the short side is not the subject.
MIN_FACE_SHARE = 0.03
# Later views of a run are compared with this many of its first clear ones.
ANCHOR_VIEWS = 5
PICTURE_PX = 96
PICTURE_FACE_PX = 62
# In a view, from the brows to the mouth.
FEATURES_AREA = np.s_[30:100, 26:86]
WHITE = 248
MAX_WHITE_SHARE = 0.35
# A person who is enrolled only from views below these is missed more often.
GOOD_SIZE_PX, GOOD_BRIGHTNESS = 48, 50

_Detections = tuple[Image, float, dict[int, Face]]
"""A picture, its time, and its faces by track."""


def extract(path: Path, profile: Profile, limits: ViewLimits | None = None) -> Findings:
    """The faces in a file whose views are within `limits`. An unreadable video raises; a photo has a `failure`."""
    limits = limits or profile.thresholds.enrolled
    if is_photo(path):
        try:
            return _findings(path, [_photo_faces(path, profile)], profile, limits)
        except DoorfaceError as error:
            return Findings(failure=str(error))
    video = open_video(path)
    interval_s = max(TRANSITION_STEP_S, video.duration_s / MAX_VIEWS_PER_VIDEO)
    findings = _findings(path, _video_faces(path, video.skim(interval_s, TRANSITION_STEP_S), profile), profile, limits)
    # A skim sees only what follows each key frame, and someone may have come and gone between two.
    if interval_s >= 2 * TRANSITION_STEP_S and not findings.appearances:
        return _findings(path, _video_faces(path, video.sample(interval_s), profile), profile, limits)
    return findings


def _findings(path: Path, pictures: Iterable[_Detections], profile: Profile, limits: ViewLimits) -> Findings:
    findings = Findings()
    tracks: defaultdict[int, _Runs] = defaultdict(lambda: _Runs(profile.thresholds))
    flawed: defaultdict[int, float] = defaultdict(float)
    for image, time_s, faces in pictures:
        findings.picture = findings.picture or to_jpeg(image, 2 * PICTURE_PX)
        for number, face in faces.items():
            view = profile.aligner.align(image, face)
            if flaw := _flaw(view, limits):
                findings.flaws[flaw] += 1
                flawed[number] += _prominence(face, image)
                continue
            extracted = ExtractedView(
                profile.extractor.extract(view),
                time_s,
                _prominence(face, image),
                head_pose(view),
                to_jpeg(warp(image, upright_transform(face, PICTURE_FACE_PX, PICTURE_PX), PICTURE_PX), PICTURE_PX),
                view_extras(profile, image, view),
                _weakness(view),
            )
            tracks[number].add(extracted, is_clear=not profile.thresholds.clear.flaw(view))
    findings.appearances = [Appearance(path, run) for track in tracks.values() for run in track.runs if run]
    findings.unusable_prominence = max((total for number, total in flawed.items() if number not in tracks), default=0.0)
    return findings


def _flaw(view: View, limits: ViewLimits) -> str | None:
    """Why the view cannot be enrolled. Washed-out faces, as a night camera's lamp leaves them, all look alike."""
    if (grey_of(view.pixels[FEATURES_AREA]) >= WHITE).mean() > MAX_WHITE_SHARE:
        return "washed out by too bright a light"
    flaw = limits.flaw(view)
    return flaw.value.replace("_", " ") if flaw else None


def _weakness(view: View) -> str | None:
    if view.face.box.size < GOOD_SIZE_PX:
        return "small"
    return "dark" if view.brightness < GOOD_BRIGHTNESS else None


class _Runs:
    """Splits a track's views by person: a cut, a dissolve or someone passing in front can hand a track over."""

    def __init__(self, thresholds: Thresholds) -> None:
        self.runs: list[list[ExtractedView]] = [[]]
        self._anchors: list[Floats] = []
        self._same = thresholds.same_person_likeness
        self._other = min(thresholds.other_person_likeness, self._same)

    def add(self, view: ExtractedView, is_clear: bool) -> None:
        run = self.runs[-1]
        is_cut = bool(run) and run[-1].features @ view.features < self._same
        if is_cut or (is_clear and self._has_drifted(view)):
            # The views of a dissolve are a blend of both people.
            while run and run[-1].features @ view.features >= self._same:
                run.pop()
            self.runs.append([])
            self._anchors = []
        self.runs[-1].append(view)
        if is_clear and len(self._anchors) < ANCHOR_VIEWS:
            self._anchors.append(view.features)

    def _has_drifted(self, view: ExtractedView) -> bool:
        return bool(self._anchors) and bool(unit(np.sum(self._anchors, axis=0)) @ view.features < self._other)


def open_video(path: Path) -> VideoFile:
    video = VideoFile(path)
    _check_length(path, video.duration_s)
    return video


def _check_length(path: Path, length_s: float) -> None:
    if length_s > MAX_VIDEO_MINUTES * 60:
        raise DoorfaceError(f"the video {path} is longer than the limit of {MAX_VIDEO_MINUTES} minutes")


def _photo_faces(path: Path, profile: Profile) -> _Detections:
    image = read_photo(path)
    return image, 0.0, dict(enumerate(find_faces(profile.detector, image, _min_face_px(image))))


def _video_faces(path: Path, frames: Iterable[Frame], profile: Profile) -> Iterator[_Detections]:
    tracker, tone_map = None, tone_mapping(path)
    for decoded in frames:
        frame = decoded.filtered(tone_map) if tone_map else decoded
        # Some containers do not state their length.
        _check_length(path, frame.time_s)
        tracker = tracker or Tracker(profile, _min_face_px(frame.image))
        tracker.update(frame, wanted=tracker.tracks)
        faces = {track.number: face for track in tracker.tracks if (face := track.detection or track.carried)}
        yield frame.image, frame.time_s, faces


def _min_face_px(image: Image) -> float:
    return max(DEFAULT_MIN_FACE_PX, MIN_FACE_SHARE * int(min(image.shape[:2])))


def _prominence(face: Face, image: Image) -> float:
    frame = bounds(image)
    return face.box.area / frame.area * math.exp(-8 * (math.dist(face.box.centre, frame.centre) / frame.size) ** 2)
