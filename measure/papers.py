"""Gupta's Tables 5.1 and 5.2 again, on the clips that we have."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from doorface.cameras.video_file import VideoFile
from doorface.vision.classic.randomised import RandomisedSearch
from doorface.vision.classic.viola_jones import ViolaJones
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import bounds
from doorface.vision.model.profile import Profile
from doorface.vision.model.resident import Resident
from doorface.vision.model.watch import DEFAULT_MIN_FACE_PX
from doorface.vision.track.track import Track
from doorface.vision.track.tracker import Tracker
from doorface_trainer.enrol.build import enrol
from doorface_trainer.enrol.people import find_people
from measure.study import Study
from measure.tables import table
from measure.tracking import Boxes, measure_clip, share_covered

CLIPS = ("david", "man", "girl")
# 10 frames a second, the most at which a door scores a face.
FRAME_STEP = 2


def follow_every_frame(video: Path, profile: Profile, every: int = 1) -> Iterator[tuple[Frame, list[Track]]]:
    tracker = Tracker(profile)
    for frame in itertools.islice(VideoFile(video).frames(), 0, None, every):
        tracker.update(frame, wanted=tracker.tracks)
        yield frame, tracker.tracks


def without_template_matching(profile: Profile) -> Profile:
    assert isinstance(profile.locator, RandomisedSearch)
    return replace(profile, locator=replace(profile.locator, template_matching=False))


def tracking_report(study: Study) -> str:
    cascade, gupta = ViolaJones(study.models("gupta")["cascade.xml"], rolls_deg=[0]), study.profile("gupta")

    def detected(clip: str) -> float:
        scans = (
            cascade.scan(frame.image, bounds(frame.image), DEFAULT_MIN_FACE_PX)
            for frame in VideoFile(study.clip(clip)).frames()
        )
        return share_covered(
            study.clip(clip), {index: dict(enumerate(face.box for face in faces)) for index, faces in enumerate(scans)}
        )

    def extracted(clip: str, profile: Profile) -> float:
        boxes: Boxes = {
            index: {track.number: track.face.box for track in tracks if track.detection or track.carried}
            for index, (_, tracks) in enumerate(follow_every_frame(study.clip(clip), profile))
        }
        return share_covered(study.clip(clip), boxes)

    rows = [
        ("Viola-Jones alone", [detected(clip) for clip in CLIPS], "55.98%", "70.39%"),
        (
            "Algorithm 2 without template matching",
            [extracted(clip, without_template_matching(gupta)) for clip in CLIPS],
            "74.79%",
            "79.27%",
        ),
        ("Algorithm 2 with template matching", [extracted(clip, gupta) for clip in CLIPS], "82.37%", "86.41%"),
        ("The `classic` profile", [measure_clip(study, "classic", clip).covered for clip in CLIPS], "", ""),
    ]
    header = ["Faces covered", *CLIPS, "Paper, on Honda/UCSD", "Paper, on its own set"]
    return table(header, [[name, *(f"{share:.1%}" for share in shares), *paper] for name, shares, *paper in rows])


class ClosedSet(NamedTuple):
    frames: int
    located: int
    """The frames in which a track has a box of its own, from the detector or the search."""
    right: int


def closed_set(
    study: Study, profile: Profile, residents: list[Resident], every: int = FRAME_STEP, algorithm_3: bool = True
) -> ClosedSet:
    """Names each frame of `nrc/whole` after its best score.

    With `algorithm_3`, that person's manifold then guides the search in the next frame, whether the name was right
    or not.
    """
    matcher = profile.matcher(residents)
    frames = located = right = 0
    for video in sorted((study.data / "visits/nrc/whole").glob("*/*.mp4")):
        scorer = matcher.scorer()
        for frame, tracks in follow_every_frame(video, profile, every):
            frames += 1
            faces = {track: face for track in tracks if (face := track.detection or track.carried)}
            if not faces:
                continue
            track, face = max(faces.items(), key=lambda pair: pair[1].confidence)
            view = profile.aligner.align(frame.image, face)
            named = residents[scorer.scores(view, profile.extractor.extract(view), frame.time_s).argmax()]
            track.resident = named if algorithm_3 else None
            located += 1
            right += named.person.name == video.parent.name
    return ClosedSet(frames, located, right)


def recognition_report(study: Study) -> str:
    plain = without_template_matching(study.profile("gupta"))
    enrolled_plainly = [enrol(folder, plain)[0] for folder in find_people(study.data / "visits/nrc/enrol")]

    def row(title: str, name: str, residents: list[Resident] | None = None, algorithm_3: bool = True) -> list[str]:
        residents = residents or study.residents(name, "nrc")
        frames, located, right = closed_set(study, study.profile(name), residents, algorithm_3=algorithm_3)
        return [title, f"{located / frames:.1%}", f"{right / located:.1%}", f"{right / frames:.1%}"]

    rows = [
        [*row("Algorithm 3, enrolled without template matching", "gupta", enrolled_plainly), "82.2%", "73.19%"],
        [*row("Algorithm 3, enrolled with template matching", "gupta"), "85.86%", "77.49%"],
        [*row("Algorithm 2 in its place", "gupta", algorithm_3=False), "", ""],
        [*row("Kumar", "kumar"), "", ""],
        [*row("The `classic` profile", "classic"), "", ""],
    ]
    header = ["Chain", "Frames with a box", "Boxes named rightly", "All frames named rightly"]
    return table([*header, "Paper, on Honda/UCSD", "Paper, on its own set"], rows)


SECTIONS = {"table-5.1": tracking_report, "table-5.2": recognition_report}
