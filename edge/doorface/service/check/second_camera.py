"""Watches through both cameras for a moment, and tells from a face in front of them how they are mounted."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

from doorface.cameras.camera import Camera
from doorface.service.camera_access import next_frame, open_or_borrow
from doorface.service.check.finding import Finding, Level
from doorface.service.check.probe import LONGEST_WATCH_S
from doorface.service.check.warnings import FLAWS
from doorface.service.second_camera import SecondCamera
from doorface.service.settings import Settings
from doorface.vision.liveness.look import Look
from doorface.vision.liveness.rules import Rule
from doorface.vision.liveness.second_view import Flaw
from doorface.vision.liveness.stereo import JUDGED_AFTER_S, Stereo
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face
from doorface.vision.model.profile import Profile, find_faces

WATCH_S = 3.0
SEARCH_INTERVAL_S = 0.3


@dataclass(frozen=True)
class Seen:
    frame: Frame
    """The second camera's last."""
    is_judged: bool = False
    """Whether a face was in the first camera's view for long enough."""
    flaw: Flaw | None = None
    is_in_step: bool = False


def watch_both(settings: Settings, profile: Profile | None) -> Seen:
    """Raises CameraError if either is faulty. Anyone's face will do."""
    with closing(open_or_borrow(settings)) as first, closing(open_or_borrow(settings, is_second=True)) as camera:
        second, frame = SecondCamera(camera), next_frame(camera)
        if not (profile and profile.liveness):
            return Seen(frame)
        stereo, face, searched_s, faces_s = Stereo(profile, second.view), None, -SEARCH_INTERVAL_S, []
        is_in_step = False
        for each in _frames(first, second):
            face = face and profile.detector.confirm(each.image, face)
            if not face and each.time_s >= searched_s + SEARCH_INTERVAL_S:
                face, searched_s = _largest_face(profile, each, settings.min_face_px), each.time_s
            if face:
                faces_s.append(each.time_s)
                stereo.add(Look(profile.aligner.align(each.image, face), each.time_s))
                stereo.watch(each, effort=1)
                list(stereo.new_pairs(strictness=1))
                is_in_step |= min(stereo.margins[Rule.SWAY], stereo.margins[Rule.IN_STEP]) >= 0
    frame = second.newest or frame
    if second.view.has_failed:
        return Seen(frame, True, Flaw.LATE)
    is_judged = bool(faces_s) and faces_s[-1] - faces_s[0] >= JUDGED_AFTER_S
    return Seen(frame, is_judged, stereo.flaw if is_judged else None, is_in_step)


def findings(settings: Settings, seen: Seen) -> Iterator[Finding]:
    assert settings.second_source
    yield Finding(Level.OK, "second camera {}: {}x{}".format(settings.second_source.name, *seen.frame.size))
    if seen.flaw:
        yield Finding(Level.WARNING, FLAWS[seen.flaw])
    elif seen.is_in_step:
        yield Finding(Level.OK, "the two cameras see the face in depth, and in step")
    elif seen.is_judged:
        yield Finding(Level.WARNING, "the two cameras did not see the face move alike; sway a little, and check again")
    else:
        yield Finding(
            Level.OK, "to have the two cameras' distance and timing tested, stand at the door and check again"
        )


def _frames(first: Camera, second: SecondCamera) -> Iterator[Frame]:
    """The first camera's, from when both streams are fresh, with the second's up to each in its view."""
    started_s, fresh_since_s = time.monotonic(), None
    with suppress(EOFError):
        while (frame := next_frame(first)).time_s < (fresh_since_s or frame.time_s) + WATCH_S:
            second.view.ask(frame.time_s)
            second.catch_up(frame.time_s, is_wanted=True)
            is_fresh = frame.is_fresh and second.newest and second.newest.is_fresh
            if fresh_since_s or is_fresh or time.monotonic() > started_s + LONGEST_WATCH_S:
                fresh_since_s = fresh_since_s or frame.time_s
                yield frame


def _largest_face(profile: Profile, frame: Frame, min_face_px: int) -> Face | None:
    return max(find_faces(profile.detector, frame.image, min_face_px), key=lambda face: face.box.size, default=None)
