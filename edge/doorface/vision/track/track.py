"""One followed face."""

from doorface.vision.model.arrays import Image
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face
from doorface.vision.model.resident import Resident
from doorface.vision.model.timing import is_due
from doorface.vision.track.kalman import KalmanFilter
from doorface.vision.track.mean_shift import MeanShift

MIN_LIKENESS = 0.6
MEAN_SHIFT_SIGMA_SIZES = 0.1
# The Kalman filter alone bridges a shorter gap.
BRIDGE_INTERVAL_S = 0.1
LOST_AFTER_S = 1.2
WALKED_OUT_AFTER_S = 0.5
# A template can settle on the wall, so a track needs a detection now and then.
MAX_CARRIED_S = 4.0
# At a low frame rate the time alone would end a track at its first miss.
LOST_AFTER_MISSES = 3
# After that many the face has usually gone, so close looks grow rare. A scan would still find it.
MISSING_LOOK_INTERVAL_S = 0.5
MIN_SHARE_IN_FRAME = 0.5
# A face that goes missing this near the frame's edge, in its own sizes, has walked out.
EDGE_SIZES = 0.1


class Track:
    """`face` is the filtered estimate. In this frame, `detection` is its detection; failing that, `carried` is where
    a search without the detector put it."""

    def __init__(self, number: int, image: Image, face: Face, time_s: float) -> None:
        self.number = number
        self.frames = 0
        self.detection: Face | None = None
        self.carried: Face | None = None
        self.resident: Resident | None = None
        """Whom the track is named after, so that a locator can look for that face."""
        self._time_s = time_s
        self._kalman = KalmanFilter(face)
        self._bridged_s = self._missed_s = time_s
        self._colour_model: tuple[Image, Box]
        self._mean_shift: MeanShift | None
        self._note_detection(image, face)

    @property
    def face(self) -> Face:
        return self._kalman.face

    @property
    def is_worth_seeking(self) -> bool:
        return self.misses < LOST_AFTER_MISSES or is_due(self._time_s, self._missed_s, MISSING_LOOK_INTERVAL_S)

    def corrected_by(self, face: Face) -> Face:
        return self._kalman.corrected_by(face)

    def advance(self, time_s: float) -> None:
        self._kalman.predict(time_s - self._time_s)
        self._time_s = time_s
        self.frames += 1
        self.detection = self.carried = None

    def see(self, image: Image, face: Face) -> None:
        self._kalman.correct(face)
        self._note_detection(image, face)

    def stretch(self, image: Image, across: float, down: float) -> None:
        """Moves the track into a picture that is resized by these factors."""
        face = Face(self.face.box.stretched(across, down), self.face.roll_deg)
        self._kalman, self.last_look = KalmanFilter(face), (image, face)

    def miss(self) -> None:
        self.misses += 1
        self._missed_s = self._time_s
        self._kalman.halt()

    def carry(self, image: Image, face: Face) -> None:
        self._kalman.correct(face)
        self.carried, self._located_s, self.last_look = face, self._time_s, (image, face)

    def bridge(self, frame: Frame) -> None:
        """Follows the face's colours through a frame that has no detection of it."""
        if not is_due(self._time_s, self._bridged_s, BRIDGE_INTERVAL_S):
            return
        self._bridged_s = self._time_s
        self._mean_shift = self._mean_shift or MeanShift(*self._colour_model)
        box, likeness = self._mean_shift.locate(frame.image, self.face.box)
        if likeness >= MIN_LIKENESS:
            self._kalman.correct_position(box.centre, MEAN_SHIFT_SIGMA_SIZES)

    def is_lost(self, whole: Box) -> bool:
        if self.misses and _share_inside(self.face.box, whole) < MIN_SHARE_IN_FRAME:
            return True
        if self.misses < LOST_AFTER_MISSES:
            return False
        at_edge = _share_inside(self.last_look[1].box.scaled(1 + 2 * EDGE_SIZES), whole) < 0.99
        patience_s = WALKED_OUT_AFTER_S if at_edge else LOST_AFTER_S
        return self._time_s - self._located_s > patience_s or self._time_s - self.seen_s > MAX_CARRIED_S

    def _note_detection(self, image: Image, face: Face) -> None:
        self.detection = face
        self.last_look = (image, face)
        self.seen_s = self._located_s = self._bridged_s = self._time_s
        self.misses = 0
        self._colour_model, self._mean_shift = (image, face.box), None


def _share_inside(box: Box, frame: Box) -> float:
    return box.intersection(frame).area / box.area
