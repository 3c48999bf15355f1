"""Keeps small pictures of a face that has no name yet, since the head turns most while its owner walks up."""

from collections import deque
from collections.abc import Iterator

from doorface.vision.liveness.look import Look
from doorface.vision.liveness.rules import MEMORY_S
from doorface.vision.model.arrays import Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face, crop, rescale
from doorface.vision.model.profile import Profile
from doorface.vision.model.view import VIEW_PX

# In face sizes: enough for the detector to find a face whose place was only predicted.
CROP_SIZES = 2.0


class Approach:
    """Keeping costs a copy. The detector runs only when the pictures are taken out, which a stranger's never are."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._crops: deque[tuple[float, Image, Face]] = deque()

    def keep(self, image: Image, face: Face, time_s: float) -> None:
        self.forget_before(time_s - MEMORY_S)
        pixels, place = crop(image, face.box.scaled(CROP_SIZES))
        if not pixels.size:
            return
        factor, box = min(1.0, VIEW_PX / face.box.size), face.box
        inside = Box(box.x - place.x, box.y - place.y, box.w, box.h).stretched(factor, factor)
        self._crops.append(
            (time_s, rescale(pixels, factor) if factor < 1 else pixels.copy(), Face(inside, face.roll_deg))
        )

    def forget_before(self, time_s: float) -> None:
        while self._crops and self._crops[0][0] < time_s:
            self._crops.popleft()

    def take(self, count: int) -> Iterator[Look]:
        """Takes out up to that many pictures, the newest first, and gives those that show a readable face."""
        for _ in range(min(count, len(self._crops))):
            time_s, pixels, guess = self._crops.pop()
            if face := self._profile.detector.confirm(pixels, guess):
                view = self._profile.aligner.align(pixels, face)
                if not self._profile.thresholds.readable.flaw(view):
                    yield Look(view, time_s)
