"""A simulated fixed camera: a scene, what ordinarily changes in it, and layers that come in front."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import TypeVar

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face, grey_of, resize, transform_points
from measure.spoofs import FPS, HEIGHT, WIDTH

NOISE_LEVEL = 2.0
EMPTY_S = 3
CHANGED_AT_S = 1.5
T = TypeVar("T")

Change = Callable[[Image, Image | None, int], Image]
"""Makes a frame from the scene, a layer or none, and the frame's index."""

_Y, _X = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)


def over(scene: Image, layer: Image | None) -> Image:
    if layer is None:
        return scene
    alpha = layer[..., 3].astype(np.float32) / 255
    return cv2.blendLinear(cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR), scene, alpha, 1 - alpha)


def unchanged(scene: Image, layer: Image | None, index: int) -> Image:
    return over(scene, layer)


def porch_light(scene: Image, layer: Image | None, index: int) -> Image:
    """A warm lamp in an upper corner."""
    return cv2.multiply(over(scene, layer), _glow(0.15, 0.0, (0.8, 1.0, 1.1)), dtype=cv2.CV_8U)


def auto_exposure(scene: Image, layer: Image | None, index: int) -> Image:
    return cv2.convertScaleAbs(over(scene, layer), alpha=0.85 + 0.4 * np.sin(index / 6))


def infrared(scene: Image, layer: Image | None, index: int) -> Image:
    """Grey, with other reflectances and another tone curve, lit from the camera."""
    grey = cv2.transform(over(scene, layer), np.array([[-0.2, 0.3, 0.9]]))
    toned = cv2.LUT(grey, (200 * np.linspace(0, 1, 256) ** 0.7).astype(np.uint8))
    return cv2.multiply(cv2.cvtColor(toned, cv2.COLOR_GRAY2BGR), _glow(0.5, 0.5, (1, 1, 1)), dtype=cv2.CV_8U)


def wind_in_leaves(scene: Image, layer: Image | None, index: int) -> Image:
    """The upper left of the view, to its middle, flutters."""
    gusts = np.random.default_rng(index).normal(0, 3, (15, 20, 2)).astype(np.float32)
    gusts[8:], gusts[:, 9:] = 0, 0
    flow = cv2.resize(gusts, (WIDTH, HEIGHT))
    return over(
        cv2.remap(scene, _X + flow[..., 0], _Y + flow[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT), layer
    )


def open_door(scene: Image, layer: Image | None, index: int) -> Image:
    """Something else shows in the right third of the view."""
    opened, width = scene.copy(), WIDTH // 3
    opened[:, -width:] = scene[::-1, :width] // 2
    return over(opened, layer)


def parcel(scene: Image, layer: Image | None, index: int) -> Image:
    box = cv2.rectangle(scene.copy(), (20, 200), (130, 285), (70, 120, 160), cv2.FILLED)
    return over(cv2.rectangle(box, (50, 220), (100, 250), (230, 230, 230), cv2.FILLED), layer)


def leaf_shadows(scene: Image, layer: Image | None, index: int) -> Image:
    """The sun comes out, and a tree's shadows sway on the scene. None falls on the layer."""
    across, down = 5 * np.sin(index * 0.5 + _Y / 60), 3 * np.sin(index * 0.7 + _X / 80)
    shade = cv2.remap(_leaves(), _X + across, _Y + down, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    # Sunlight is warmer than the sky's light, which alone reaches the shade.
    light = np.array([1.2, 1.25, 1.3], np.float32) - shade[..., np.newaxis] * np.array([0.45, 0.5, 0.55], np.float32)
    return over(cv2.multiply(scene, light, dtype=cv2.CV_8U), layer)


CHANGES: dict[str, Change] = {
    "No change": unchanged,
    "Porch light": porch_light,
    "Auto exposure": auto_exposure,
    "Infrared": infrared,
    "Wind in leaves": wind_in_leaves,
    "An open door": open_door,
    "A parcel": parcel,
}


@cache
def _glow(x: float, y: float, tint: tuple[float, float, float]) -> Floats:
    gain = 0.4 + np.exp(-((_X / WIDTH - x) ** 2 + (_Y / HEIGHT - y) ** 2) / 0.3)
    return np.asarray(gain[..., np.newaxis] * tint, np.float32)


@cache
def _leaves() -> Floats:
    clumps = cv2.GaussianBlur(np.random.default_rng(1).standard_normal((HEIGHT, WIDTH), np.float32), (0, 0), 7)
    return cv2.GaussianBlur((clumps > 0).astype(np.float32), (0, 0), 2)


@cache
def _noise() -> Floats:
    return np.random.default_rng(0).standard_normal((2 * HEIGHT, 2 * WIDTH, 3), np.float32) * NOISE_LEVEL


def film(
    scene: Image, layers: Iterable[Image | None], seconds: float, change: Change = unchanged, fps: int = FPS
) -> Iterator[Image]:
    """The empty scene, and then the layers in front of it for `seconds`, with sensor noise."""
    scene = resize(scene, WIDTH, HEIGHT)
    shown = itertools.chain([None] * round(EMPTY_S * fps), itertools.islice(layers, round(seconds * fps)))
    for index, layer in enumerate(shown):
        yield with_noise((change if index >= CHANGED_AT_S * fps else unchanged)(scene, layer, index), index)


def with_noise(image: Image, seed: int) -> Image:
    top, left = np.random.default_rng(seed).integers(0, HEIGHT, 2)
    return cv2.add(image, _noise()[top : top + HEIGHT, left : left + WIDTH], dtype=cv2.CV_8U)


def forth_and_back(items: Sequence[T]) -> Iterator[T]:
    return itertools.cycle([*items, *items[-2:0:-1]])


def pasted(image: Image, face: Face | None, scale: float) -> tuple[Image | None, Face | None]:
    """A layer of the person alone, standing on the frame's lower edge, and their face in it.

    The outline is an oval head on shoulders.
    """
    if not face:
        return None, None
    matrix = np.array([[scale, 0, (WIDTH - scale * image.shape[1]) / 2], [0, scale, HEIGHT - scale * image.shape[0]]])
    (x, y), size = transform_points(matrix, np.array(face.box.centre)), scale * face.box.size
    alpha = np.zeros_like(grey_of(image), shape=(HEIGHT, WIDTH))
    cv2.ellipse(alpha, ((x, y - 0.1 * size), (1.15 * size, 1.55 * size), face.roll_deg), 255, cv2.FILLED)
    cv2.ellipse(alpha, ((x, y + 4.55 * size), (3.6 * size, 8 * size), 0), 255, cv2.FILLED)
    pixels = cv2.warpAffine(image, matrix, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)
    return np.dstack([pixels, cv2.GaussianBlur(alpha, (0, 0), 1)]), Face(Box.around(x, y, size, size))


def walking_up(person: Sequence[tuple[Image | None, Face | None]]) -> Iterator[tuple[Image | None, Face | None]]:
    """The layers and faces that `pasted` gave, growing from half their size."""
    for (layer, face), scale in zip(person, np.linspace(0.5, 1, len(person)), strict=True):
        matrix = np.array([[scale, 0, (1 - scale) * WIDTH / 2], [0, scale, (1 - scale) * HEIGHT]])
        if layer is None or not face:
            yield None, None
            continue
        (x, y), size = transform_points(matrix, np.array(face.box.centre)), scale * face.box.size
        yield cv2.warpAffine(layer, matrix, (WIDTH, HEIGHT)), Face(Box.around(x, y, size, size))


def stacked(behind: Image, layer: Image) -> Image:
    """One layer of two."""
    return np.dstack([over(cv2.cvtColor(behind, cv2.COLOR_BGRA2BGR), layer), np.maximum(behind, layer)[..., 3]])


def on_card(layer: Image, backdrop: Image) -> Image:
    """The layer as a video with that backdrop, on a screen that hides the middle of the view."""
    card = cv2.cvtColor(over(resize(backdrop, WIDTH, HEIGHT), layer), cv2.COLOR_BGR2BGRA)
    card[: HEIGHT // 15] = card[:, : WIDTH // 5] = card[:, -WIDTH // 5 :] = 0
    return card
