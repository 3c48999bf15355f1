"""Simulated attacks: a resident's photo or video, held up to a fixed camera."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.geometry import Face, resize, upright_transform, warp

WIDTH, HEIGHT = 400, 300
FPS = 10
STILL_PX, STILL_FACE_PX = 256, 128
# From the camera to the sheet, in the sheet's widths.
DISTANCE = 2.5
NOISE_LEVEL = 2.0


@dataclass(frozen=True)
class Pose:
    width_px: float
    yaw_deg: float = 0
    pitch_deg: float = 0
    bend_deg: float = 0
    """The angle that the sheet spans round an upright cylinder."""
    shift_px: tuple[float, float] = (0, 0)


def still_of(image: Image, face: Face) -> Image:
    return warp(image, upright_transform(face, STILL_FACE_PX, STILL_PX), STILL_PX, cv2.BORDER_REPLICATE)


def hold_up(picture: Image, pose: Pose, room: Image, rng: np.random.Generator) -> Image:
    """Casts a ray through each pixel onto the sheet, whose width is 1."""
    yaw, pitch = math.radians(pose.yaw_deg), math.radians(pose.pitch_deg)
    to_sheet = cv2.Rodrigues(np.array([0, yaw, 0.0]))[0] @ cv2.Rodrigues(np.array([pitch, 0, 0.0]))[0]
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    across, down = x - WIDTH / 2 - pose.shift_px[0], y - HEIGHT / 2 - pose.shift_px[1]
    rays = np.stack([across / pose.width_px, down / pose.width_px, np.full(x.shape, DISTANCE)], axis=-1) @ to_sheet
    u, v = _on_cylinder(np.array([0, 0, -DISTANCE]) @ to_sheet, rays, math.radians(max(pose.bend_deg, 0.1)))
    height, width = picture.shape[:2]
    if width > 1.5 * pose.width_px:
        picture = cv2.GaussianBlur(picture, (0, 0), 0.4 * width / pose.width_px)
    xs, ys = (u * width + width / 2).astype(np.float32), (v * width + height / 2).astype(np.float32)
    scene = cv2.remap(picture, xs, ys, cv2.INTER_LINEAR, resize(room, WIDTH, HEIGHT), cv2.BORDER_TRANSPARENT)
    return noisy(scene, NOISE_LEVEL, rng)


def noisy(image: Image, level: float, rng: np.random.Generator) -> Image:
    noise = np.asarray(rng.standard_normal(image.shape, np.float32)) * level
    return np.asarray((image + noise + 0.5).clip(0, 255), np.uint8)


def _on_cylinder(eye: Floats, rays: Floats, bend: float) -> tuple[Floats, Floats]:
    radius = 1 / bend
    x, z = eye[0], eye[2] - radius
    a, b = rays[..., 0] ** 2 + rays[..., 2] ** 2, x * rays[..., 0] + z * rays[..., 2]
    discriminant = b**2 - a * (x**2 + z**2 - radius**2)
    reach = (-b - np.sqrt(np.maximum(discriminant, 0))) / a
    u = radius * np.arctan2(x + reach * rays[..., 0], -(z + reach * rays[..., 2]))
    return np.where(discriminant > 0, u, 9), eye[1] + reach * rays[..., 1]


def waving(
    rng: np.random.Generator,
    seconds: float,
    yaw_deg: float = 0,
    pitch_deg: float = 0,
    bend_deg: float = 0,
    shake_px: float = 2,
) -> Iterator[Pose]:
    """A hand's movement: slow turns up to these angles, and a tremor."""
    width_px, (yaw_hz, pitch_hz) = rng.uniform(90, 240), rng.uniform(0.2, 0.4, 2)
    shift = np.zeros(2)
    for step in range(round(seconds * FPS)):
        phase = 2 * math.pi * step / FPS
        shift = 0.8 * shift + rng.normal(0, shake_px, 2)
        yaw, pitch = yaw_deg * math.sin(phase * yaw_hz), pitch_deg * math.sin(phase * pitch_hz)
        yield Pose(width_px, yaw, pitch, bend_deg, (shift[0], shift[1]))


def swapped(stills: Sequence[Image], poses: Iterable[Pose], room: Image, rng: np.random.Generator) -> Iterator[Image]:
    """The stills in turn, each for up to a second. One still is simply held."""
    shown_for = int(rng.integers(1, FPS))
    for step, pose in enumerate(poses):
        yield hold_up(stills[step // shown_for % len(stills)], pose, room, rng)


def on_screen(
    frames: Iterable[Image], room: Image, rng: np.random.Generator, width_px: float, shake_px: float
) -> Iterator[Image]:
    """A video on a phone or tablet with a dark bezel, `width_px` wide in the camera's picture."""
    yaw_deg, pitch_deg = rng.uniform(-12, 12, 2)
    shift = np.zeros(2)
    for frame in frames:
        bezel = max(2, round(0.04 * frame.shape[1]))
        screen = cv2.copyMakeBorder(frame, bezel, bezel, bezel, bezel, cv2.BORDER_CONSTANT, value=(15, 15, 15))
        shift = 0.9 * shift + rng.normal(0, shake_px, 2)
        yield hold_up(screen, Pose(width_px, yaw_deg, pitch_deg, 0, (shift[0], shift[1])), room, rng)
