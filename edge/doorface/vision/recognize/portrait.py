"""Keeps a track's best picture."""

import math

from doorface.vision.model.arrays import Image
from doorface.vision.model.geometry import crop, rescale
from doorface.vision.model.view import View

# In face sizes: enough of the head for a detector to find it again.
SURROUNDINGS = 2.0
MAX_SIDE_PX = 320


class BestPortrait:
    def __init__(self) -> None:
        self.picture: Image | None = None
        self._quality = -math.inf

    def offer(self, image: Image, view: View) -> None:
        size = min(view.face.box.size, MAX_SIDE_PX / SURROUNDINGS)
        quality = size * view.sharpness * view.face.confidence * math.cos(math.radians(view.yaw_deg)) ** 2
        quality *= 0.1 if view.cut_off else 1
        pixels, _ = crop(image, view.face.box.scaled(SURROUNDINGS))
        if quality > self._quality and pixels.size:
            self._quality = quality
            self.picture = rescale(pixels, min(1.0, MAX_SIDE_PX / max(pixels.shape[:2])))
