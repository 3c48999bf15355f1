"""Posters, wreaths and wheel caps: faces that never move, and so belong to the scene."""

from collections import deque
from dataclasses import dataclass, replace

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face, crop, grey_of, resize
from doorface.vision.model.profile import Detector

PATCH_PX = 32
GRAIN_SIGMA_PX, LIGHT_SIGMA_PX = 0.7, 3.0
# Correlations with the first picture. A movement of a fiftieth of the face's width ends stillness.
STILL_CORRELATION = 0.96
# A settled fixture is also known in another light.
SETTLED_CORRELATION = 0.8
SETTLED_AFTER_S = 60.0
# A face that has just moved is far from settling, so it is left alone for this long.
MOVING_INTERVAL_S = 1.0
MIN_OVERLAP = 0.6
MAX_FIXTURES = 32

_HALF = PATCH_PX // 2
_WHOLE = np.s_[:, :]
# Something that passes hides one side first.
_PARTS = (_WHOLE, np.s_[:_HALF], np.s_[_HALF:], np.s_[:, :_HALF], np.s_[:, _HALF:])


@dataclass(frozen=True, eq=False)
class Fixture:
    box: Box
    texture: Floats
    least_correlation: float = STILL_CORRELATION

    def is_at(self, image: Image, face: Box) -> bool:
        if face.overlap(self.box) < MIN_OVERLAP or face.size > 2 * self.box.size:
            return False
        now = _texture(image, self.box)
        return any(_correlation(self.texture[part], now[part]) >= self.least_correlation for part in _PARTS)


@dataclass(frozen=True, eq=False)
class Stillness:
    """The picture that a track's face has kept since a time."""

    picture: Fixture
    since_s: float
    has_moved: bool


class Fixtures:
    def __init__(self) -> None:
        self._known: deque[Fixture] = deque(maxlen=MAX_FIXTURES)
        self._tracks: dict[int, Stillness] = {}

    def observe(self, track: int, image: Image, face: Box, time_s: float) -> None:
        """Takes each detection. A face that stays still for long enough is no longer detected, so its track ends."""
        still = self._tracks.get(track)
        if still and still.has_moved and time_s - still.since_s < MOVING_INTERVAL_S:
            return
        if not still or not still.picture.is_at(image, face):
            self._tracks[track] = Stillness(Fixture(face, _texture(image, face)), time_s, has_moved=bool(still))
        elif time_s - still.since_s >= SETTLED_AFTER_S:
            self._known.append(replace(still.picture, least_correlation=SETTLED_CORRELATION))
            del self._tracks[track]

    def end(self, track: int, has_alerted: bool) -> None:
        """A stranger's face that never moved before it was hidden raises no second alert, while it stays as it was."""
        still = self._tracks.pop(track, None)
        if still and has_alerted and not still.has_moved:
            self._known.append(still.picture)

    def stretch(self, across: float, down: float) -> None:
        """Moves the fixtures into a picture that is resized by these factors."""
        for _ in range(len(self._known)):
            fixture = self._known.popleft()
            self._known.append(replace(fixture, box=fixture.box.stretched(across, down)))

    def holds(self, image: Image, face: Face) -> bool:
        return any(fixture.is_at(image, face.box) for fixture in self._known)


@dataclass(frozen=True)
class WithoutFixtures:
    """A detector that passes over fixtures, so that they get no track, and cost no close look."""

    detector: Detector
    fixtures: Fixtures

    def scan(self, image: Image, region: Box, min_face_px: float) -> list[Face]:
        return [face for face in self.detector.scan(image, region, min_face_px) if not self.fixtures.holds(image, face)]

    def confirm(self, image: Image, guess: Face) -> Face | None:
        return self._unless_fixture(image, self.detector.confirm(image, guess))

    def glance(self, image: Image, guess: Face) -> Face | None:
        return self._unless_fixture(image, self.detector.glance(image, guess))

    def _unless_fixture(self, image: Image, face: Face | None) -> Face | None:
        return None if face and self.fixtures.holds(image, face) else face


def _texture(image: Image, box: Box) -> Floats:
    pixels = crop(image, box)[0]
    if not pixels.size:
        return np.zeros((PATCH_PX, PATCH_PX), np.float32)
    grey = grey_of(resize(pixels, PATCH_PX, PATCH_PX)).astype(np.float32)
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), GRAIN_SIGMA_PX) - cv2.GaussianBlur(grey, (0, 0), LIGHT_SIGMA_PX))


def _correlation(first: Floats, second: Floats) -> float:
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))
