"""A door whose camera shows scripted faces, so that the real pipeline's rules can be tried without any model."""

from dataclasses import dataclass, replace

import numpy as np

from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face
from doorface.vision.model.manifold import unit
from doorface.vision.model.profile import Detector, Profile
from doorface.vision.model.shortcuts import Shortcuts
from doorface.vision.model.view import View
from doorface.vision.pipeline import Pipeline
from doorface.vision.profiles import LEARNED_THRESHOLDS
from doorface.vision.recognize.matcher import ManifoldMatcher

PIXELS = np.random.default_rng(0).integers(0, 255, (112, 112, 3), np.uint8)
WALL = np.full((120, 320, 3), 120, np.uint8)


@dataclass(frozen=True, eq=False)
class Shown:
    features: np.ndarray
    yaw_deg: float = 0
    size_px: float = 40
    x: float = 80

    @property
    def face(self):
        return Face(Box.around(self.x, 60, self.size_px, self.size_px), confidence=0.95)


def like(face, likeness, seed=0):
    """Features at this cosine from a face's."""
    other = np.random.default_rng([2, seed]).standard_normal(len(face))
    return likeness * face + np.sqrt(1 - likeness**2) * unit(other - (other @ face) * face)


class ScriptedCamera(Detector):
    """Is the detector, the aligner and the feature extractor, and answers from `shown`."""

    def __init__(self):
        self.shown = []
        self.extracted = []

    def scan(self, image, region, min_face_px):
        return [each.face for each in self.shown]

    def confirm(self, image, guess):
        return next((each.face for each in self.shown if each.face.box.overlap(guess.box)), None)

    def align(self, image, face):
        return View(face, PIXELS, self._at(face).yaw_deg, cut_off=False)

    def extract(self, view):
        self.extracted.append(self._at(view.face))
        return self.extracted[-1].features

    def _at(self, face):
        return next(each for each in self.shown if each.face.box.overlap(face.box))

    def profile(self, strangers=None, calibration=None):
        return Profile(
            self,
            self,
            self,
            lambda residents: ManifoldMatcher(residents, strangers, calibration),
            replace(LEARNED_THRESHOLDS, calibration=calibration),
            shortcuts=Shortcuts(frame_skip=False, skin_filter=False, mean_shift=False),
            pooling_s=1.0,
        )


class ScriptedDoor:
    def __init__(self, residents, strangers=None, fps=10, effort=1.0, calibration=None):
        self.camera = ScriptedCamera()
        self.pipeline = Pipeline(self.camera.profile(strangers, calibration), residents)
        self.events = []
        self._fps, self._effort, self._frames = fps, effort, 0

    def show(self, seconds, *shown):
        self.camera.shown = shown
        for _ in range(round(seconds * self._fps)):
            self.events += self.pipeline.step(Frame(WALL, self._frames / self._fps), self._effort)
            self._frames += 1
        return self

    @property
    def names(self):
        """Each live track's."""
        return [track.person and track.person.name for track in self.pipeline.tracks]

    def story(self):
        """Ends the scene, and gives every event."""
        self.events += self.pipeline.end_scene()
        return [(event.type.value, event.person and event.person.name) for event in self.events]
