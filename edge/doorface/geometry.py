"""Boxes and faces, in the pixels of the camera's frame."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from doorface.arrays import Floats, Image


@dataclass(frozen=True)
class Box:
    """An upright rectangle, given by its top-left corner and extent."""

    x: float
    y: float
    w: float
    h: float

    @classmethod
    def around(cls, centre_x: float, centre_y: float, w: float, h: float) -> "Box":
        return cls(centre_x - w / 2, centre_y - h / 2, w, h)

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2

    @property
    def area(self) -> float:
        return self.w * self.h

    @property
    def size(self) -> float:
        """The side of a square of the same area."""
        return math.sqrt(self.area)

    def contains(self, point: tuple[float, float]) -> bool:
        return self.x <= point[0] <= self.x + self.w and self.y <= point[1] <= self.y + self.h

    def scaled(self, factor: float) -> "Box":
        return Box.around(*self.centre, self.w * factor, self.h * factor)

    def intersection(self, other: "Box") -> "Box":
        left, top = max(self.x, other.x), max(self.y, other.y)
        right, bottom = min(self.x + self.w, other.x + other.w), min(self.y + self.h, other.y + other.h)
        return Box(left, top, max(0.0, right - left), max(0.0, bottom - top))

    def hull(self, other: "Box") -> "Box":
        left, top = min(self.x, other.x), min(self.y, other.y)
        right, bottom = max(self.x + self.w, other.x + other.w), max(self.y + self.h, other.y + other.h)
        return Box(left, top, right - left, bottom - top)

    def iou(self, other: "Box") -> float:
        shared = self.intersection(other).area
        return shared / (self.area + other.area - shared) if shared else 0.0

    def overlap(self, other: "Box") -> float:
        """The share of the smaller box that the other covers."""
        shared = self.intersection(other).area
        return shared / min(self.area, other.area) if shared else 0.0

    def distance(self, other: "Box") -> float:
        """Between the centres, in units of the boxes' size."""
        return math.dist(self.centre, other.centre) / math.sqrt(self.size * other.size)


@dataclass(frozen=True, eq=False)
class Face:
    """Where a face is.

    `roll_deg` is clockwise in the picture, about the box's centre. `landmarks`, if the detector has them, is (5, 2):
    the eyes, the nose and the mouth's corners, the picture's left first.
    """

    box: Box
    roll_deg: float = 0.0
    confidence: float = 1.0
    landmarks: Floats | None = None


def bounds(image: Image) -> Box:
    return Box(0, 0, image.shape[1], image.shape[0])


def crop(image: Image, box: Box) -> tuple[Image, Box]:
    """The whole pixels of `box` that lie inside the picture, and where they lie. There may be none."""
    inside = box.intersection(bounds(image))
    left, top = round(inside.x), round(inside.y)
    pixels = image[top : round(inside.y + inside.h), left : round(inside.x + inside.w)]
    return pixels, Box(left, top, pixels.shape[1], pixels.shape[0])


def resize(image: Image, width: int, height: int) -> Image:
    """Resizes without aliasing. Exact halving is several times cheaper than INTER_AREA at an odd ratio."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        even = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
        image = cv2.resize(even, (even.shape[1] // 2, even.shape[0] // 2), interpolation=cv2.INTER_AREA)
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR)


def rescale(image: Image, factor: float) -> Image:
    return resize(image, max(1, round(image.shape[1] * factor)), max(1, round(image.shape[0] * factor)))


def roll_of(landmarks: Floats) -> float:
    """From a face's five landmarks. Taken from eyes to mouth, since the eyes coincide in a profile."""
    across, down = landmarks[3:].mean(axis=0) - landmarks[:2].mean(axis=0)
    return math.degrees(math.atan2(-across, down))


def similarity_transform(source: Floats, target: Floats) -> Floats:
    """The (2, 3) rotation, scale and shift that lays (n, 2) `source` on `target` with least squared error."""
    start, end = source @ [1, 1j], target @ [1, 1j]
    spread = start - start.mean()
    turn = np.vdot(spread, end - end.mean()) / np.vdot(spread, spread)
    shift = end.mean() - turn * start.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def upright_transform(face: Face, face_px: float, side_px: int) -> Floats:
    """The (2, 3) transform that undoes the roll and centres the face, `face_px` in size, in a square."""
    matrix = cv2.getRotationMatrix2D(face.box.centre, face.roll_deg, face_px / face.box.size)
    matrix[:, 2] += side_px / 2 - np.array(face.box.centre)
    return matrix


def transform_points(matrix: Floats, points: Floats) -> Floats:
    return np.asarray(points @ matrix[:, :2].T + matrix[:, 2])


def warp(image: Image, matrix: Floats, side_px: int, border: int = cv2.BORDER_CONSTANT) -> Image:
    """A square cut out by a similarity transform. A large face is drawn larger and then shrunk, so as not to alias."""
    oversampling = 2 ** max(0, int(-math.log2(math.hypot(*matrix[0, :2]))))
    larger = matrix * oversampling
    larger[:, 2] += (oversampling - 1) / 2
    side = side_px * oversampling
    return resize(cv2.warpAffine(image, larger, (side, side), borderMode=border), side_px, side_px)


def grey_of(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def upright_crop(image: Image, face: Face, side_px: int, face_px: float | None = None) -> Image:
    """A grey square round the face with its roll undone. The box fills it, unless `face_px` says otherwise."""
    matrix = upright_transform(face, face_px or side_px, side_px)
    return grey_of(warp(image, matrix, side_px, cv2.BORDER_REPLICATE))
