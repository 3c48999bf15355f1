"""The pictures that go with events."""

from collections.abc import Sequence

import cv2

from doorface.vision.model.box import Box
from doorface.vision.model.events import Event
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import rescale
from doorface.vision.pipeline import TrackState

SNAPSHOT_SIDE_PX = 640
# Wide enough that the line covers none of the face.
BOX_SCALE = 1.4
STRANGER_BGR, RESIDENT_BGR, OUTLINE_BGR = (40, 40, 255), (80, 220, 60), (0, 0, 0)


class Snapshots:
    def __init__(self) -> None:
        self._last_read: dict[int, tuple[Frame, Box]] = {}

    def note_tracks(self, tracks: Sequence[TrackState], frame: Frame) -> None:
        """Keeps the last frame in which each undecided face was read: a passer-by gets a verdict only after leaving."""
        earlier, self._last_read = self._last_read, {}
        for track in tracks:
            if not track.is_decided:
                is_better = track.scores is not None or track.number not in earlier
                self._last_read[track.number] = (frame, track.face.box) if is_better else earlier[track.number]

    def picture(self, event: Event, frame: Frame | None) -> bytes | None:
        """A JPEG with a box round the event's face, or None if no frame shows it."""
        found = (frame, event.box) if frame and event.box else self._last_read.get(event.track)
        if not found:
            return None
        frame, box = found
        scale = min(1.0, SNAPSHOT_SIDE_PX / max(frame.size))
        # The pipeline and the other events share the frame's pixels.
        image = rescale(frame.image, scale).copy()
        box = box.scaled(BOX_SCALE).intersection(Box(0, 0, *frame.size))
        rectangle = [round(value * scale) for value in (box.x, box.y, box.w, box.h)]
        cv2.rectangle(image, rectangle, OUTLINE_BGR, 5)
        cv2.rectangle(image, rectangle, RESIDENT_BGR if event.person else STRANGER_BGR, 3)
        return cv2.imencode(".jpg", image)[1].tobytes()
