"""What the door is told to watch."""

from dataclasses import dataclass

from doorface.vision.model.box import Box

DEFAULT_MIN_FACE_PX = 24
WHOLE_FRAME = Box(0, 0, 1, 1)


@dataclass(frozen=True)
class Watch:
    zone: Box = WHOLE_FRAME
    """In shares of the frame's width and height. A face counts while its centre lies inside."""
    min_face_px: float = DEFAULT_MIN_FACE_PX
    keep_portraits: bool = False
    """Whether each `left` event carries the track's best picture."""

    def zone_in(self, frame: Box) -> Box:
        return Box(self.zone.x * frame.w, self.zone.y * frame.h, self.zone.w * frame.w, self.zone.h * frame.h)


def largest_face_px(frame_size: tuple[int, int]) -> int:
    """A face is taller than it is wide, so a wider one would not fit the frame."""
    return min(frame_size) * 3 // 4
