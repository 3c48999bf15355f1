"""Follows every face in a scene. The pipeline and the trainer's enrolment both use it."""

import itertools
import math
from collections.abc import Collection
from copy import deepcopy
from dataclasses import replace

from doorface.vision.gate.planner import SearchPlanner
from doorface.vision.model.arrays import Image
from doorface.vision.model.box import Box
from doorface.vision.model.events import Reason
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face, bounds
from doorface.vision.model.overlap import same_face, suppress_overlaps
from doorface.vision.model.profile import Profile
from doorface.vision.model.timing import is_due
from doorface.vision.model.watch import DEFAULT_MIN_FACE_PX, WHOLE_FRAME, Watch
from doorface.vision.track.association import associate
from doorface.vision.track.outside import OutsideSearch
from doorface.vision.track.track import Track
from doorface.vision.track.wheel import is_wheel

# A track in an unchanged part of the picture is still checked this often.
STILL_CHECK_S = 1.0
FACE_WITH_MARGIN = 1.4
# Beyond this, a scan misjudges the roll.
MAX_SCANNED_ROLL_DEG = 20
# A close look may find a face somewhat larger than the scan did.
MIN_CANDIDATE_SHARE = 0.8
# A face this much too faint for a track still wakes the decoder, since the skipped frames may show it better.
WAKE_MARGIN = 0.15
# So does one that is still too small, down to these pixels and this share of the frame's shorter side. Its owner
# could be named before the next key frame. The share keeps the search of a large frame as cheap as it is.
WAKE_FACE_PX, WAKE_FRAME_SHARE = 15, 1 / 45
# A crowd of this many strangers is searched as at this effort.
CROWD, CROWD_EFFORT = 3, 0.75


class Tracker:
    def __init__(self, profile: Profile, min_face_px: float = DEFAULT_MIN_FACE_PX, zone: Box = WHOLE_FRAME) -> None:
        self.profile = profile
        self._watch = Watch(zone, min_face_px)
        self._numbers = itertools.count(1)
        self.may_follow_resident = True
        """Whoever reads the faces clears this while all of them are strangers'."""
        self.reset()

    def reset(self) -> None:
        """Forgets the scene. Track numbers are not used again."""
        self.tracks: list[Track] = []
        self._ignored: list[tuple[Face, Reason]] = []
        self._outside = OutsideSearch(self._watch)
        self.planner = SearchPlanner(self._watch.zone, self.profile.shortcuts)
        self._searched_s = -math.inf

    @property
    def ignored(self) -> list[tuple[Face, Reason]]:
        """The faces that the last searches found outside the zone or too small for a track."""
        further = [face for face in self._outside.faces if not any(face.box.overlap(f.box) for f, _ in self._ignored)]
        return self._ignored + [(face, Reason.OUTSIDE_ZONE) for face in further]

    def is_search_due(self, time_s: float, effort: float) -> bool:
        interval_s = self.profile.search_interval_s if self.profile.shortcuts.spaced_searches else 0
        effort = min(effort, CROWD_EFFORT) if self.follows_crowd else effort
        return is_due(time_s, self._searched_s, interval_s / effort)

    def update(self, frame: Frame, wanted: Collection[Track] = (), effort: float = 1.0) -> list[Track]:
        """Moves every track on to this frame, and returns those that ended.

        The `wanted` tracks are looked for even if the frame would have been skipped.
        """
        time_s = frame.time_s
        for track in self.tracks:
            track.advance(time_s)
        sought = [track for track in self.tracks if track in wanted]
        found: list[Face] = []
        if self.is_search_due(time_s, effort):
            self._searched_s = time_s
            regions = self.planner.regions(frame)
            found = [face for region in regions for face in self._scan(frame.image, region, self._watch.min_face_px)]
            self._outside.update(frame, self.profile, is_idle=effort >= 1 and not self.tracks)
            if regions:
                self._ignored = [(face, flaw) for face in found if (flaw := self._why_ignored(face, frame.image))]
            sought = [
                track
                for track in self.tracks
                if track in wanted
                or track.misses
                or is_due(time_s, track.seen_s, STILL_CHECK_S)
                or any(track.face.box.overlap(region) for region in regions)
            ]
        if self.profile.shortcuts.scan_follows:
            sought = [track for track in sought if track.is_worth_seeking]
        if not (found or self.tracks):
            return []
        if sought or found:
            self._observe(frame.image, time_s, sought, found, wanted)
        if self.profile.shortcuts.mean_shift:
            for track in self.tracks:
                if not (track.detection or track.carried):
                    track.bridge(frame)
        whole = Box(0, 0, *frame.size)
        zone = self._watch.zone_in(whole)
        # A track ends only once it is wholly outside the zone, so that someone on its border keeps one track.
        ended = [track for track in self.tracks if track.is_lost(whole) or not track.face.box.overlap(zone)]
        self.tracks = [track for track in self.tracks if track not in ended]
        return ended

    def finds_face(self, frame: Frame) -> bool:
        """Whether a later frame shows a face. If so, nothing changes; if not, `update` need not search it again."""
        planner = deepcopy(self.planner)
        regions = planner.regions(frame)
        least_px = self._least_waking_px(frame) if planner.motion else self._watch.min_face_px
        found = [face for region in regions for face in self._scan(frame.image, region, least_px)]

        def nearer(face: Face) -> Face:
            box = face.box.scaled(self._watch.min_face_px / least_px)
            return replace(face, box=box, confidence=face.confidence + WAKE_MARGIN)

        for guess in found:
            face = self._deserves_look(nearer(guess), frame.image) and self.profile.detector.confirm(frame.image, guess)
            if face and self._deserves_track(nearer(face), frame.image):
                return True
        self.planner = planner
        if regions:
            self._ignored = [(face, flaw) for face in found if (flaw := self._why_ignored(face, frame.image))]
        return False

    def restart(self, track: Track, image: Image, time_s: float) -> Track:
        """Replaces a track with a new one at the same place."""
        self.tracks.remove(track)
        self.tracks.append(Track(next(self._numbers), image, track.detection or track.face, time_s))
        return self.tracks[-1]

    @property
    def follows_crowd(self) -> bool:
        """Whether several faces are followed, and none of them may be a resident's."""
        return self.profile.shortcuts.scan_follows and len(self.tracks) >= CROWD and not self.may_follow_resident

    def _least_waking_px(self, frame: Frame) -> float:
        least_px = self._watch.min_face_px
        # A limit is raised so that distant faces are ignored.
        if least_px > DEFAULT_MIN_FACE_PX:
            return least_px
        return min(least_px, max(WAKE_FACE_PX, WAKE_FRAME_SHARE * min(frame.size)))

    def _scan(self, image: Image, region: Box, min_face_px: float) -> list[Face]:
        """Scans a region, widened where its border cuts a face, since the detector takes half a face for a whole."""
        for track in self.tracks:
            if track.face.box.overlap(region):
                region = region.hull(track.face.box.scaled(FACE_WITH_MARGIN))
        found = self.profile.detector.scan(image, region, min_face_px)
        wider = region
        for face in found:
            surroundings = face.box.scaled(FACE_WITH_MARGIN).intersection(bounds(image))
            if surroundings.intersection(region).area < surroundings.area - 1:
                wider = wider.hull(face.box.scaled(2 * FACE_WITH_MARGIN))
        return found if wider is region else self.profile.detector.scan(image, wider, min_face_px)

    def _observe(
        self, image: Image, time_s: float, sought: list[Track], found: list[Face], wanted: Collection[Track]
    ) -> None:
        confirm, locator = self.profile.detector.confirm, self.profile.locator
        scanned = associate(self.tracks, found, time_s)
        matches = {
            track: _with_roll(face, track)
            for track, face in scanned.items()
            if track not in wanted and self._scan_suffices(track, face)
        }
        # Looking at each track's own place and roll comes first, since a scan misses tilted faces.
        proposals = {track: locator.propose(image, track) for track in sought if track not in matches}
        guesses = {track: proposal or track.face for track, proposal in proposals.items()}
        for track in [track for track in guesses if track not in wanted and self.profile.shortcuts.scan_follows]:
            if not (face := self.profile.detector.glance(image, guesses[track])):
                del guesses[track]
            # A face that returns is read at once, which needs a close look.
            elif not track.misses and same_face(face.box, track.face.box) and _besides([face], matches.values()):
                matches[track] = face
                del guesses[track]
        faces = list(filter(None, (confirm(image, guess) for guess in guesses.values())))
        new = [face for face in _besides(found, [*faces, *matches.values()]) if self._deserves_look(face, image)]
        faces = suppress_overlaps([*faces, *filter(None, (confirm(image, face) for face in new))])
        faces = _besides(faces, matches.values())
        matches |= associate([track for track in self.tracks if track not in matches], faces, time_s)
        for track in self.tracks:
            if track in matches:
                track.see(image, matches[track])
                continue
            if track in sought:
                track.miss()
            if proposal := proposals.get(track):
                track.carry(image, proposal)
        for face in faces:
            if face not in matches.values() and self._deserves_track(face, image) and not is_wheel(image, face):
                self.tracks.append(Track(next(self._numbers), image, face, time_s))

    def _scan_suffices(self, track: Track, face: Face) -> bool:
        """Whether the scan's detection can continue the track without a close look."""
        is_steady = not track.misses and abs(track.face.roll_deg) <= MAX_SCANNED_ROLL_DEG
        is_sure = face.confidence >= self.profile.thresholds.new_track_confidence and same_face(
            face.box, track.face.box
        )
        return self.profile.shortcuts.scan_follows and is_steady and is_sure

    def _deserves_look(self, face: Face, image: Image) -> bool:
        large_enough = max(face.box.w, face.box.h) >= MIN_CANDIDATE_SHARE * self._watch.min_face_px
        return large_enough and face.box.overlap(self._watch.zone_in(bounds(image))) > 0

    def _deserves_track(self, face: Face, image: Image) -> bool:
        return face.confidence >= self.profile.thresholds.new_track_confidence and not self._why_ignored(face, image)

    def _why_ignored(self, face: Face, image: Image) -> Reason | None:
        if face.confidence < self.profile.thresholds.new_track_confidence:
            return None
        if not self._watch.zone_in(bounds(image)).contains(face.box.centre):
            return Reason.OUTSIDE_ZONE
        return Reason.TOO_SMALL if max(face.box.w, face.box.h) < self._watch.min_face_px else None


def _with_roll(face: Face, track: Track) -> Face:
    """Gives a detection without landmarks the roll that was last measured. The predicted roll would drift."""
    return face if face.landmarks is not None else replace(face, roll_deg=track.last_look[1].roll_deg)


def _besides(faces: list[Face], known: Collection[Face]) -> list[Face]:
    return [face for face in faces if not any(same_face(face.box, other.box) for other in known)]
