"""A rendered solid head, pictures of it, and a door that watches them with the real pipeline and no models."""

import itertools
from collections import deque
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import transform_points
from doorface.vision.pipeline import Pipeline
from doorface.vision.recognize.five_point import TEMPLATE, FivePointAligner, face_from_landmarks
from measure import scenes
from measure.spoofs import FPS, HEIGHT, WIDTH
from scripted import ScriptedCamera
from support import directions, near, resident

ANN, STRANGER = directions(2)
# The head is drawn at the scale of a view, round the template's nose.
SIDE_PX, CENTRE = 160, np.array([200, 130])
_Y, _X = np.mgrid[:SIDE_PX, :SIDE_PX].astype(np.float32) - SIDE_PX // 2
_LANDMARKS = TEMPLATE - TEMPLATE[2] + [0, 12]


def solid(x, y):
    """A head's depth: a dome with a nose and two eye sockets."""
    nose = np.exp(-((x / 8) ** 2 + ((y - 9) / 9) ** 2) / 2)
    sockets = np.exp(-(((np.abs(x) - 11) / 7) ** 2 + ((y + 5) / 7) ** 2) / 2)
    return 10 - x**2 / 170 - y**2 / 500 + 16 * nose - 7 * sockets


def flat(x, y):
    return 0 * x


def blotches(seed, shape, grain_px, low, high):
    coarse = np.random.default_rng(seed).integers(low, high, (shape[0] // grain_px, shape[1] // grain_px), np.uint8)
    return cv2.cvtColor(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC), cv2.COLOR_GRAY2BGR)


@cache
def room(seed=0):
    return blotches(seed, (HEIGHT, WIDTH), 8, 50, 200)


def wall(level):
    """Blank, but for the left edge."""
    scene = np.full_like(room(), level)
    scene[:, :50] = room()[:, :50]
    return scene


@dataclass(frozen=True, eq=False)
class Shown:
    """What stands in front of the scene: a BGRA layer, and the landmarks and features of its face."""

    layer: np.ndarray
    landmarks: np.ndarray
    features: np.ndarray

    @property
    def face(self):
        return face_from_landmarks(self.landmarks, 0.95)

    def moved(self, matrix):
        matrix = np.array(matrix, float)
        return replace(
            self,
            layer=cv2.warpAffine(self.layer, matrix, (WIDTH, HEIGHT)),
            landmarks=transform_points(matrix, self.landmarks),
        )


def head(yaw_deg=0.0, depth=solid, features=ANN):
    """With shoulders. Its landmarks are always a solid head's, as a detector that is fooled would give them."""
    cosine, sine = np.cos(np.radians(yaw_deg)), np.sin(np.radians(yaw_deg))
    x = _X
    for _ in range(8):
        x = (_X - depth(x.clip(-50, 50), _Y) * sine) / cosine
    skin = blotches(99, (SIDE_PX, SIDE_PX), 5, 80, 220)
    layer = np.zeros((HEIGHT, WIDTH, 4), np.uint8)
    cv2.ellipse(layer, (int(CENTRE[0]), HEIGHT), (110, 115), 0, 0, 360, (70, 50, 40, 255), cv2.FILLED)
    left, top = CENTRE - SIDE_PX // 2
    inside = (_X / 52) ** 2 + (_Y / 68) ** 2 <= 1
    pixels = cv2.remap(skin, (x + SIDE_PX // 2).astype(np.float32), _Y + SIDE_PX // 2, cv2.INTER_LINEAR)
    layer[top : top + SIDE_PX, left : left + SIDE_PX][inside] = cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA)[inside]
    across, down = _LANDMARKS.T
    return Shown(layer, np.column_stack([across * cosine + solid(across, down) * sine, down]) + CENTRE, features)


@cache
def turning(most_deg=18, depth=solid, steps=20):
    """From one side to the other."""
    return [head(yaw_deg, depth) for yaw_deg in np.linspace(-most_deg, most_deg, steps)]


def on_screen(shown, left, top, right, bottom, behind=None):
    """As a video whose edges lie there, with no bezel."""
    filmed = cv2.cvtColor(scenes.over(room(7) if behind is None else behind, shown.layer), cv2.COLOR_BGR2BGRA)
    layer = np.zeros_like(filmed)
    layer[top:bottom, left:right] = filmed[top:bottom, left:right]
    return replace(shown, layer=layer)


class RenderedCamera(ScriptedCamera):
    """Aligns real pixels, and remembers whose face each view shows. It knows an earlier frame's crop by its noise."""

    def __init__(self):
        super().__init__()
        self.filmed = deque(maxlen=100)
        self._features = {}

    def confirm(self, image, guess):
        return next((each.face for each in self._shown_in(image) if each.face.box.overlap(guess.box)), None)

    def align(self, image, face):
        view = FivePointAligner().align(image, face)
        self._features[view] = next(each for each in self._shown_in(image) if each.face.box.overlap(face.box)).features
        return view

    def extract(self, view):
        self.extracted.append(view)
        return self._features[view]

    def _shown_in(self, image):
        if image.shape[0] * WIDTH == image.shape[1] * HEIGHT:
            return self.shown
        row = image[0].tobytes()
        start, shown = next((pixels.find(row), shown) for pixels, shown in self.filmed if row in pixels)
        top, left = divmod(start // 3, WIDTH)
        return [replace(each, landmarks=each.landmarks - [left, top]) for each in shown]


class RenderedDoor:
    def __init__(self, scene=None, liveness=True, min_score=0.0):
        self.camera, self.scene, self.change = RenderedCamera(), room() if scene is None else scene, scenes.unchanged
        ann = replace(resident("ann", near(ANN, 8)), min_score=min_score)
        self.pipeline = Pipeline(replace(self.camera.profile(), liveness=liveness), [ann])
        self.events, self.time_s, self._index = [], 0.0, 0
        self.bystander = None
        """A second face, which is detected but not drawn."""

    def show(self, shown, seconds=None, fps=FPS, is_fresh=True):
        """Plays a list forth and back, or once. None in it stands for nobody."""
        for each in itertools.islice(scenes.forth_and_back(shown), round(seconds * fps) if seconds else len(shown)):
            self.camera.shown = [one for one in (each, self.bystander) if one]
            image = scenes.with_noise(self.change(self.scene, each and each.layer, self._index), self._index)
            self.camera.filmed.append((image.tobytes(), self.camera.shown))
            frame = Frame(image, self.time_s, is_fresh=is_fresh)
            self.events += [(self.time_s, event) for event in self.pipeline.step(frame)]
            self.time_s, self._index = self.time_s + 1 / fps, self._index + 1
        return self

    def empty(self, seconds=1.0, fps=FPS):
        return self.show([None], seconds, fps)

    def times_of(self, event_type):
        return [time_s for time_s, event in self.events if event.type == event_type]

    @property
    def story(self):
        return [event.type.value for _, event in self.events]

    @property
    def withheld(self):
        (track,) = self.pipeline.tracks
        return track.withheld and track.withheld.value
