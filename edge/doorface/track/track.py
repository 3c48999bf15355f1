"""One followed face."""

from doorface.arrays import Image
from doorface.geometry import Box, Face, bounds
from doorface.track.kalman import KalmanFilter
from doorface.track.mean_shift import MeanShift

MIN_LIKENESS = 0.6
MEAN_SHIFT_SIGMA_SIZES = 0.1
LOST_AFTER_S = 1.2
WALKED_OUT_AFTER_S = 0.5
# At a low frame rate the time alone would end a track at its first miss.
LOST_AFTER_MISSES = 3
MIN_SHARE_IN_FRAME = 0.5
# A face that goes missing this near the frame's edge, in its own sizes, has walked out.
EDGE_SIZES = 0.1


class Track:
    """`sighting` is this frame's detection, if there was one; `face` is the filtered estimate."""

    def __init__(self, number: int, image: Image, face: Face, time_s: float) -> None:
        self.number = number
        self.sighting: Face | None = face
        self.seen_s = time_s
        self.misses = 0
        self._time_s = time_s
        self._kalman = KalmanFilter(face)
        self._mean_shift = MeanShift(image, face.box)
        self._last_seen = face.box

    @property
    def face(self) -> Face:
        return self._kalman.face

    def advance(self, time_s: float) -> None:
        self._kalman.predict(time_s - self._time_s)
        self._time_s = time_s
        self.sighting = None

    def see(self, image: Image, face: Face) -> None:
        self._kalman.correct(face)
        self._mean_shift = MeanShift(image, face.box)
        self._last_seen = face.box
        self.sighting, self.seen_s, self.misses = face, self._time_s, 0

    def miss(self) -> None:
        self.misses += 1
        self._kalman.halt()

    def bridge(self, image: Image) -> None:
        """Follows the face's colours through a frame that has no detection of it."""
        box, likeness = self._mean_shift.locate(image, self.face.box)
        if likeness >= MIN_LIKENESS:
            self._kalman.correct_position(box.centre, MEAN_SHIFT_SIGMA_SIZES)

    def is_lost(self, image: Image) -> bool:
        if self.misses and _share_inside(self.face.box, bounds(image)) < MIN_SHARE_IN_FRAME:
            return True
        at_edge = _share_inside(self._last_seen.scaled(1 + 2 * EDGE_SIZES), bounds(image)) < 0.99
        return self.misses >= LOST_AFTER_MISSES and self._time_s - self.seen_s > (
            WALKED_OUT_AFTER_S if at_edge else LOST_AFTER_S
        )


def _share_inside(box: Box, frame: Box) -> float:
    return box.intersection(frame).area / box.area
