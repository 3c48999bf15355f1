"""Visits to a door with two cameras, made from MUCT's photos of one instant. Each is a series of pairs of frames."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.geometry import Face, rescale

FPS, VISIT_S = 15, 2
NOISE_LEVEL = 3.0
# In face sizes: how far from the nose a sheet is shaped.
SHEET_REACH = 0.8

Path2D = Callable[[float], Floats]
"""A picture's shift in pixels, at a time."""
Surface = Callable[[Floats, Floats], Floats]
"""A sheet's height at each place, in face sizes from the nose."""
Shown = Callable[[float], Image]
"""What one camera sees at a time, before its noise."""


def sway(rng: np.random.Generator) -> Path2D:
    """A few pixels: one slow swing on each axis."""
    reach, hertz, phase = rng.uniform(2, 4, 2), rng.uniform(0.25, 0.9, 2), rng.uniform(0, 2 * math.pi, 2)
    return lambda time_s: np.asarray(reach * np.sin(2 * math.pi * hertz * time_s + phase))


def fixed(_time_s: float) -> Floats:
    return np.zeros(2)


def moving(picture: Image | Shown, path: Path2D, late_s: float = 0) -> Shown:
    """`late_s` is how far the camera's pictures lag behind their times."""

    def shown(time_s: float) -> Image:
        image = picture(time_s - late_s) if callable(picture) else picture
        matrix = np.column_stack([np.eye(2), path(time_s - late_s)])
        return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)

    return shown


@dataclass(frozen=True)
class Filming:
    first: Shown
    second: Shown
    scale: float = 1
    fps: int = FPS
    seconds: float = VISIT_S

    def frames(self) -> Iterator[tuple[float, Image, Image]]:
        for index in range(round(self.seconds * self.fps)):
            time_s = index / self.fps
            first, second = (rescale(each(time_s), self.scale) for each in (self.first, self.second))
            yield time_s, _with_noise(first, 2 * index), _with_noise(second, 2 * index + 1)


def from_the_side(image: Image, face: Face, surface: Surface, angle_deg: float, distance: float) -> Image:
    """A sheet that shows the first camera this picture, as another sees it. `distance` is in face sizes."""
    assert face.landmarks is not None
    (nose_x, nose_y), size = face.landmarks[2], face.box.size
    rows, columns = np.indices(image.shape[:2], np.float32)
    across, down = (columns - nose_x) / size, (rows - nose_y) / size
    cosine, sine = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    x, y = across, down
    for _ in range(6):
        height = surface(x, y)
        nearness = 1 + (x * sine + height * (1 - cosine)) / distance
        x, y = ((across * nearness - height * sine) / cosine).clip(-2, 2), down * nearness
    places = (np.asarray(each, np.float32) for each in (x * size + nose_x, y * size + nose_y))
    return cv2.remap(image, next(places), next(places), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def flat(_rng: np.random.Generator) -> Surface:
    return lambda x, y: 0 * x


def bent(rng: np.random.Generator) -> Surface:
    radius = rng.uniform(0.5, 1.2)
    return lambda x, y: np.sqrt(radius**2 - np.minimum(x**2, 0.8 * radius**2)) - radius


def folded(rng: np.random.Generator, most_slant_deg: float = 0) -> Surface:
    """By 20 to 90 degrees, along a crease through the nose."""
    slope, slant = math.tan(math.radians(rng.uniform(10, 45))), math.radians(rng.uniform(-1, 1) * most_slant_deg)
    return lambda x, y: -slope * np.minimum(np.abs(x * math.cos(slant) + y * math.sin(slant)), SHEET_REACH)


def folded_twice(rng: np.random.Generator) -> Surface:
    """A pyramid with the nose at its top, which takes a cut or a pleat to make."""
    upright, level = folded(rng), folded(rng)
    return lambda x, y: upright(x, y) + level(y, x)


def ridged(rng: np.random.Generator) -> Surface:
    """Bent, with a ridge pinched up along the nose."""
    height, curve = rng.uniform(0.04, 0.12), bent(rng)
    return lambda x, y: curve(x, y) + height * (1 - np.abs(x) / 0.14).clip(0)


def head_and_neck(image: Image, face: Face) -> Image:
    """A mask of 0 and 1."""
    mask, (x, y), size = np.zeros(image.shape[:2], np.uint8), map(round, face.box.centre), face.box.size
    cv2.ellipse(mask, (x, y - round(0.1 * size)), (round(0.55 * size), round(0.8 * size)), 0, 0, 360, 1, cv2.FILLED)
    mask[y:, max(0, x - round(0.3 * size)) : x + round(0.3 * size)] = 1
    return mask


def cut_out(image: Image, face: Face) -> Image:
    """Before a plain wall."""
    return np.where(head_and_neck(image, face)[..., np.newaxis], image, np.uint8(120))


def slides(images: Iterable[Image], each_s: float) -> Shown:
    """The pictures in turn, round and round."""
    images = list(images)
    return lambda time_s: images[math.floor(time_s / each_s + 1e-6) % len(images)]


def turn_between(first: Image, second: Image, steps: int) -> list[Image]:
    """A video of the head that turns from one photo to the other and back, made by optical flow."""
    grey = [cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) for each in (first, second)]
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(grey[0], grey[1], np.empty(0))
    places = np.indices(grey[0].shape, np.float32)[::-1].transpose(1, 2, 0)
    maps = (np.asarray(places + share * flow, np.float32) for share in np.linspace(1, 0, steps))
    forth = [cv2.remap(second, each[..., 0], each[..., 1], cv2.INTER_LINEAR) for each in maps]
    return list(itertools.chain(forth, forth[-2:0:-1]))


def _with_noise(image: Image, index: int) -> Image:
    top, left = np.random.default_rng(index).integers(0, 200, 2)
    return cv2.add(image, _noise()[top : top + image.shape[0], left : left + image.shape[1]], dtype=cv2.CV_8U)


@cache
def _noise() -> Floats:
    return np.random.default_rng(0).standard_normal((600, 600, 3), np.float32) * NOISE_LEVEL
