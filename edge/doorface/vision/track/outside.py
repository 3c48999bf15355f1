"""Looks outside the zone now and then, so that the door can say whom the zone kept out. It starts no track."""

import math

from doorface.vision.gate import tiles
from doorface.vision.gate.frame_skip import FrameSkip
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face, bounds
from doorface.vision.model.profile import Profile
from doorface.vision.model.timing import is_due
from doorface.vision.model.watch import WHOLE_FRAME, Watch

# A zone often hides a street or a tree, so change that shows no face doubles the wait.
INTERVAL_S, MAX_INTERVAL_S = 1.0, 4.0
# Of the frame's shorter side. Only a near face is worth a report, and a search for large faces is cheap.
MIN_FACE_SHARE = 0.08


class OutsideSearch:
    def __init__(self, watch: Watch) -> None:
        self._watch, self._frame_skip = watch, FrameSkip()
        self._outside = ~tiles.touching(watch.zone)
        self._looked_s, self._interval_s = -math.inf, INTERVAL_S
        self.faces: list[Face] = []

    def update(self, frame: Frame, profile: Profile, is_idle: bool) -> None:
        """Searches only while `is_idle`, so that it takes nothing from a visitor."""
        if not is_idle or self._watch.zone == WHOLE_FRAME:
            self.faces = []
        elif is_due(frame.time_s, self._looked_s, self._interval_s):
            self._looked_s = frame.time_s
            has_changed = (self._frame_skip.changed_tiles(frame.thumbnail) & self._outside).any()
            self.faces = self._search(frame, profile) if has_changed else []
            is_wasted = has_changed and not self.faces
            self._interval_s = min(2 * self._interval_s, MAX_INTERVAL_S) if is_wasted else INTERVAL_S

    def _search(self, frame: Frame, profile: Profile) -> list[Face]:
        whole = bounds(frame.image)
        min_face_px = max(self._watch.min_face_px, MIN_FACE_SHARE * min(frame.size))
        return [
            face
            for face in profile.detector.scan(frame.image, whole, min_face_px)
            if face.confidence >= profile.thresholds.new_track_confidence
            and not self._watch.zone_in(whole).contains(face.box.centre)
        ]
