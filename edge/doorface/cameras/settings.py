"""What is asked of a camera."""

from dataclasses import dataclass

from doorface.vision.model.box import Box
from doorface.vision.model.watch import WHOLE_FRAME

MAX_SIDE_PX = 8192
CAMERA_THREAD = "camera"


@dataclass(frozen=True)
class CameraSettings:
    resolution: tuple[int, int] | None = None
    """Width and height before rotation. Each kind of camera has its own default."""
    max_fps: float = 15
    rotation_deg: int = 0
    """Clockwise."""
    noir: bool = False
    pixel_aspect: float | None = None
    """A pixel's width over its height, in place of what the video says."""
    zone: Box = WHOLE_FRAME
    """A network camera leaves a change outside it undecoded."""
