"""The cameras that OpenCV reads: V4L2 devices and RTSP streams."""

import math
import os
import time
from pathlib import Path

import cv2

from doorface.cameras.live import Driver
from doorface.cameras.settings import CameraSettings
from doorface.errors import DoorfaceError
from doorface.vision.model.arrays import Image
from doorface.vision.model.frame import Frame

V4L2_RESOLUTION = (640, 480)
# USB 2 carries larger frames at full rate only if they are compressed.
MAX_UNCOMPRESSED_PIXELS = 640 * 480
RTSP_OPEN_TIMEOUT_MS = 10_000
RTSP_READ_TIMEOUT_MS = 5_000


class OpenCvDriver(Driver):
    def __init__(self, capture: cv2.VideoCapture, name: str, settings: CameraSettings) -> None:
        self._capture, self._name, self._settings = capture, name, settings
        self._due_s = -math.inf

    def capture(self, face_brightness: float | None) -> Frame:
        """Frames beyond `max_fps` are taken off the queue, but never converted."""
        interval_s = 1 / self._settings.max_fps
        while self._capture.grab():
            now_s = time.monotonic()
            if now_s < self._due_s:
                continue
            self._due_s = max(self._due_s + interval_s, now_s)
            retrieved, image = self._capture.retrieve()
            if retrieved:
                return Frame(self._as_picture(image), now_s).rotated(self._settings.rotation_deg)
        raise DoorfaceError(f"the camera {self._name} stopped sending; check its cable or network, and power")

    def close(self) -> None:
        self._capture.release()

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
    return OpenCvDriver(capture, device, settings)


def open_rtsp(address: str, name: str, settings: CameraSettings) -> Driver:
    # TCP, since UDP would open ports, and smears the picture when a packet is lost.
    os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp|allowed_media_types;video")
    parameters = {
        cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: RTSP_OPEN_TIMEOUT_MS,
        cv2.CAP_PROP_READ_TIMEOUT_MSEC: RTSP_READ_TIMEOUT_MS,
        # Each further thread holds a frame back.
        cv2.CAP_PROP_N_THREADS: 1,
    }
    capture = cv2.VideoCapture(address, cv2.CAP_FFMPEG, [number for pair in parameters.items() for number in pair])
    if not capture.isOpened():
        raise DoorfaceError(f"cannot open the camera {name}; check that it is on, and its address, path and password")
    return OpenCvDriver(capture, name, settings)
