"""One picture from a camera or a file."""

from dataclasses import dataclass, replace

import cv2

from doorface.vision.model.arrays import Image

_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(frozen=True, eq=False)
class Frame:
    image: Image
    time_s: float
    """When it was taken: on the monotonic clock from a camera, and from 0 in a file."""
    small: Image | None = None
    """The same picture at a lower resolution, where the camera makes one for nothing."""
    is_fresh: bool = True
    """False if its age is too great or unknown. Such a frame earns no `authenticated`."""

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]

    def rotated(self, degrees: int) -> "Frame":
        if not degrees:
            return self
        small = None if self.small is None else cv2.rotate(self.small, _ROTATIONS[degrees])
        return replace(self, image=cv2.rotate(self.image, _ROTATIONS[degrees]), small=small)
