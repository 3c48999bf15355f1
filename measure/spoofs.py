"""Simulated attacks: a resident's photo or video, held up to a fixed camera.

A layer is a BGRA picture of the camera's size, which `measure.scenes.film` lays over a scene.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face, upright_transform, warp

WIDTH, HEIGHT = 400, 300
FPS = 10
STILL_PX, STILL_FACE_PX = 256, 128
# From the camera to the sheet, in the sheet's widths.
DISTANCE = 2.5
# Rays are cast on a grid this coarse, and interpolated between.
RAY_STEP_PX = 4
SLIDE_S = 0.5


@dataclass(frozen=True)
class Pose:
    width_px: float
    yaw_deg: float = 0
    pitch_deg: float = 0
    bend_deg: float = 0
    """The angle that the sheet spans round a cylinder."""
    shift_px: tuple[float, float] = (0, 0)
    bend_axis_deg: float = 0
    """The cylinder's tilt: 0 for an upright one."""
    fold_deg: float = 0
    """In place of a bend: by how much a crease down the middle departs from flat."""

    def over(self, face: Box) -> "Pose":
        """Moved and scaled, so that a still's face covers this one."""
        shift_px = self.shift_px[0] + face.centre[0] - WIDTH / 2, self.shift_px[1] + face.centre[1] - HEIGHT / 2
        return replace(self, width_px=face.size * STILL_PX / STILL_FACE_PX, shift_px=shift_px)


def still_of(image: Image, face: Face) -> Image:
    """An opaque square print, BGRA."""
    pixels = warp(image, upright_transform(face, STILL_FACE_PX, STILL_PX), STILL_PX, cv2.BORDER_REPLICATE)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA)


def cut_out(still: Image) -> Image:
    """Trimmed round the head and neck, so that the scene shows beside them."""
    middle, alpha = STILL_PX // 2, np.zeros(still.shape[:2], np.uint8)
    cv2.ellipse(alpha, (middle, middle - 10), (70, 96), 0, 0, 360, 255, cv2.FILLED)
    cv2.rectangle(alpha, (middle - 40, middle), (middle + 40, STILL_PX), 255, cv2.FILLED)
    return np.dstack([still[..., :3], alpha])


def hold_up(picture: Image, pose: Pose) -> Image:
    """The layer that shows a BGRA picture on a sheet, whose width is 1, by casting rays onto it."""
    yaw, pitch, axis = np.radians([pose.yaw_deg, pose.pitch_deg, pose.bend_axis_deg])
    about_y, about_x, about_z = (
        cv2.Rodrigues(np.array(vector, float))[0] for vector in ([0, yaw, 0], [pitch, 0, 0], [0, 0, axis])
    )
    to_sheet = about_y @ about_x @ about_z
    y, x = (np.mgrid[: HEIGHT // RAY_STEP_PX, : WIDTH // RAY_STEP_PX] + 0.5) * RAY_STEP_PX
    across, down = x - WIDTH / 2 - pose.shift_px[0], y - HEIGHT / 2 - pose.shift_px[1]
    rays = np.stack([across / pose.width_px, down / pose.width_px, np.full(x.shape, DISTANCE)], axis=-1) @ to_sheet
    eye = np.array([0, 0, -DISTANCE]) @ to_sheet
    if pose.fold_deg:
        hits = _on_fold(eye, rays, math.radians(pose.fold_deg))
    else:
        hits = _on_cylinder(eye, rays, math.radians(max(pose.bend_deg, 0.1)))
    height, width = picture.shape[:2]
    if width > 1.5 * pose.width_px:
        picture = cv2.GaussianBlur(picture, (0, 0), 0.4 * width / pose.width_px)
    places = cv2.resize((hits @ about_z[:2, :2].T * width + [width / 2, height / 2]).astype("f"), (WIDTH, HEIGHT))
    return cv2.remap(picture, places[..., 0], places[..., 1], cv2.INTER_LINEAR)


def noisy(image: Image, level: float, rng: np.random.Generator) -> Image:
    noise = np.asarray(rng.standard_normal(image.shape, np.float32)) * level
    return np.asarray((image + noise + 0.5).clip(0, 255), np.uint8)


def _on_cylinder(eye: Floats, rays: Floats, bend: float) -> Floats:
    radius = 1 / bend
    x, z = eye[0], eye[2] - radius
    a, b = rays[..., 0] ** 2 + rays[..., 2] ** 2, x * rays[..., 0] + z * rays[..., 2]
    discriminant = b**2 - a * (x**2 + z**2 - radius**2)
    reach = (-b - np.sqrt(np.maximum(discriminant, 0))) / a
    u = radius * np.arctan2(x + reach * rays[..., 0], -(z + reach * rays[..., 2]))
    return np.dstack([np.where(discriminant > 0, u, 99), eye[1] + reach * rays[..., 1]])


def _on_fold(eye: Floats, rays: Floats, fold: float) -> Floats:
    """The crease points at the camera, so a ray meets the sheet on the later of the two planes."""
    slopes = math.tan(fold / 2) * np.array([-1, 1])
    reach = ((slopes * eye[0] - eye[2]) / (rays[..., 2:] - slopes * rays[..., :1])).max(axis=-1)
    return np.dstack([(eye[0] + reach * rays[..., 0]) / math.cos(fold / 2), eye[1] + reach * rays[..., 1]])


def tremor(rng: np.random.Generator, shake_px: float) -> Iterator[Floats]:
    """A hand's shifts from frame to frame, without end."""
    shift = np.zeros(2)
    while True:
        shift = 0.85 * shift + rng.normal(0, shake_px, 2)
        yield shift


def waving(
    rng: np.random.Generator,
    fps: int = FPS,
    yaw_deg: float = 0,
    pitch_deg: float = 0,
    bend_deg: float = 0,
    shake_px: float = 2,
    flex_deg: float = 0,
    fold_deg: float = 0,
) -> Iterator[Pose]:
    """A hand's movement, without end: slow turns up to these angles, and a tremor. `flex_deg` varies the bend."""
    width_px, hertz = rng.uniform(90, 240), rng.uniform(0.2, 0.4, 3)
    axis_deg = 0 if fold_deg else float(rng.choice([0, 0, 90, 30]))
    for step, shift in enumerate(tremor(rng, shake_px)):
        yaw, pitch, flex = np.sin(2 * math.pi * step / fps * hertz) * [yaw_deg, pitch_deg, flex_deg]
        yield Pose(width_px, yaw, pitch, bend_deg + flex, (shift[0], shift[1]), axis_deg, fold_deg)


def glossy(layer: Image, pose: Pose, glare: tuple[float, float], rng: np.random.Generator) -> Image:
    """With a streak of glare, given as its brightness and width, that follows the tilt, and now and then blurred."""
    y, x = np.ogrid[:HEIGHT, :WIDTH]
    across = (x - WIDTH / 2 - pose.shift_px[0]) / pose.width_px - pose.yaw_deg / 60
    down = (y - HEIGHT / 2 - pose.shift_px[1]) / pose.width_px - pose.pitch_deg / 60
    streak = (glare[0] * np.exp(-(across**2 + down**2 / 4) / (2 * glare[1] ** 2))).astype(np.uint8)
    lit = cv2.add(layer, cv2.merge([streak, streak, streak, np.zeros_like(streak)]))
    return cv2.blur(lit, rng.permutation([1, rng.choice([1, 1, 2, 3, 5])]).tolist())


def swapped(
    stills: Sequence[Image], poses: Iterable[Pose], rng: np.random.Generator, is_glossy: bool = False
) -> Iterator[Image]:
    """Layers of the stills in order, forth and back, each for up to six frames. One still is simply held."""
    shown_for = int(rng.integers(1, 7))
    order = [*stills, *stills[-2:0:-1]]
    glare = rng.uniform(30, 120), rng.uniform(0.08, 0.3)
    for step, pose in enumerate(poses):
        layer = hold_up(order[step // shown_for % len(order)], pose)
        yield glossy(layer, pose, glare, rng) if is_glossy else layer


def on_screen(
    images: Iterable[Image], rng: np.random.Generator, width_px: float, shake_px: float, has_bezel: bool
) -> Iterator[Image]:
    """Layers of a video on a phone or tablet, `width_px` wide in the camera's picture, that slides in from a side."""
    yaw_deg, pitch_deg = rng.uniform(-10, 10, 2)
    place = rng.uniform(-0.3, 0.3, 2) * max(0, WIDTH - width_px)
    side = rng.choice([-1, 1]) * (WIDTH + width_px) / 2
    for step, image, shake in zip(itertools.count(), images, tremor(rng, shake_px)):
        bezel = round(0.04 * image.shape[1]) * has_bezel
        framed = cv2.copyMakeBorder(image, bezel, bezel, bezel, bezel, cv2.BORDER_CONSTANT, value=(15, 15, 15))
        x, y = place + shake + [side * max(0, 1 - step / FPS / SLIDE_S), 0]
        yield hold_up(cv2.cvtColor(framed, cv2.COLOR_BGR2BGRA), Pose(width_px, yaw_deg, pitch_deg, 0, (x, y)))
