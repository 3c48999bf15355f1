"""A V4L2 camera, such as a USB webcam, through OpenCV."""

import os
import time
from pathlib import Path

import cv2

from doorface.cameras.live import Driver
from doorface.cameras.rate_limit import RateLimit
from doorface.cameras.settings import CameraSettings
from doorface.errors import DoorfaceError
from doorface.vision.model.arrays import Image
from doorface.vision.model.frame import Frame, square_pixel_size

V4L2_RESOLUTION = (640, 480)
# USB 2 carries larger frames at full rate only if they are compressed.
MAX_UNCOMPRESSED_PIXELS = 640 * 480


class V4l2Driver(Driver):
    def __init__(self, capture: cv2.VideoCapture, name: str, settings: CameraSettings) -> None:
        self._capture, self._name, self._settings = capture, name, settings
        self._rate = RateLimit(settings.max_fps, is_dithered=True)

    def capture(self, face_brightness: float | None) -> Frame:
        """Frames beyond `max_fps` are taken off the queue, but never converted."""
        while self._capture.grab():
            now_s = time.monotonic()
            if not (self._rate.admits(now_s) or self.is_hurried):
                continue
            retrieved, image = self._capture.retrieve()
            if retrieved:
                frame = Frame(self._as_picture(image), now_s)
                size = square_pixel_size(frame.size, self._settings.pixel_aspect or 1)
                return frame.reshaped(size, self._settings.rotation_deg)
        raise self._stopped()

    def skip(self) -> None:
        if not self._capture.grab():
            raise self._stopped()

    def close(self) -> None:
        self._capture.release()

    def _stopped(self) -> DoorfaceError:
        return DoorfaceError(f"the camera {self._name} stopped sending; check its cable and power")

    def _as_picture(self, image: Image) -> Image:
        """From a V4L2 camera that sends BGR itself, OpenCV returns one long row of bytes."""
        if image.ndim == 3 and image.shape[2] == 3:
            return image
        width, height = (int(self._capture.get(side)) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
        if image.size != height * width * 3:
            raise DoorfaceError(f"OpenCV cannot convert the pictures of {self._name}; try another resolution or device")
        return image.reshape(height, width, 3)


def open_v4l2(device: str, settings: CameraSettings) -> Driver:
    # Resolved at each try, since a camera that is plugged in again may get another number.
    node = Path(device).resolve()
    if not node.exists():
        raise DoorfaceError(f"there is no camera at {device}; plug it in, or pick one from /dev/v4l/by-id/")
    if not os.access(node, os.R_OK | os.W_OK):
        raise DoorfaceError(f"this user may not open the camera {device}; add the user to the group 'video'")
    capture = cv2.VideoCapture(str(node), cv2.CAP_V4L2)
    if not capture.isOpened():
        raise DoorfaceError(f"cannot open the camera {device}; check that it is a camera, and not in use")
    width, height = settings.resolution or V4L2_RESOLUTION
    if width * height > MAX_UNCOMPRESSED_PIXELS:
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
    return V4l2Driver(capture, device, settings)
