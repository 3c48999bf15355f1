"""Upright rectangles."""

import math
from dataclasses import dataclass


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
        return math.sqrt(self.w * self.h)

    def contains(self, point: tuple[float, float]) -> bool:
        return self.x <= point[0] <= self.x + self.w and self.y <= point[1] <= self.y + self.h

    def scaled(self, factor: float) -> "Box":
        return Box.around(*self.centre, self.w * factor, self.h * factor)

    def stretched(self, across: float, down: float) -> "Box":
        """The same place in a picture that is resized by these factors."""
        return Box(self.x * across, self.y * down, self.w * across, self.h * down)

    def intersection(self, other: "Box") -> "Box":
        left, top = max(self.x, other.x), max(self.y, other.y)
        right, bottom = min(self.x + self.w, other.x + other.w), min(self.y + self.h, other.y + other.h)
        return Box(left, top, max(0.0, right - left), max(0.0, bottom - top))

    def hull(self, other: "Box") -> "Box":
        left, top = min(self.x, other.x), min(self.y, other.y)
        right, bottom = max(self.x + self.w, other.x + other.w), max(self.y + self.h, other.y + other.h)
        return Box(left, top, right - left, bottom - top)

    def shared_area(self, other: "Box") -> float:
        width = min(self.x + self.w, other.x + other.w) - max(self.x, other.x)
        height = min(self.y + self.h, other.y + other.h) - max(self.y, other.y)
        return width * height if width > 0 and height > 0 else 0.0

    def iou(self, other: "Box") -> float:
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared) if shared else 0.0

    def overlap(self, other: "Box") -> float:
        """The share of the smaller box that the other covers."""
        shared = self.shared_area(other)
        return shared / min(self.area, other.area) if shared else 0.0

    def distance(self, other: "Box") -> float:
        """Between the centres, in units of the boxes' size."""
        return math.dist(self.centre, other.centre) / math.sqrt(self.size * other.size)
