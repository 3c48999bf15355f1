"""Opens the camera that a source names."""

from functools import partial
from pathlib import Path

from doorface.cameras.camera import Camera
from doorface.cameras.jetson import JetsonDriver
from doorface.cameras.live import LiveCamera
from doorface.cameras.opencv import open_rtsp, open_v4l2
from doorface.cameras.paced_file import PacedFile
from doorface.cameras.picamera import PiDriver, require_picamera2
from doorface.cameras.settings import CameraSettings
from doorface.cameras.source import Kind, Source
from doorface.errors import DoorfaceError


def open_camera(source: Source, settings: CameraSettings) -> Camera:
    """A camera that is not there yet is waited for. A file is not."""
    if source.kind is Kind.FILE and not Path(source.location).exists():
        raise DoorfaceError(
            f"there is no video {source.name}; other sources are picamera, jetson, /dev/video0 and rtsp://HOST/PATH"
        )
    if source.kind is Kind.FILE:
        return PacedFile(Path(source.location), settings.rotation_deg)
    if source.kind is Kind.PICAMERA:
        require_picamera2()
        return LiveCamera(partial(PiDriver, int(source.location), settings), needs_new_process=True)
    if source.kind is Kind.JETSON:
        return LiveCamera(partial(JetsonDriver, int(source.location), settings))
    if source.kind is Kind.RTSP:
        return LiveCamera(partial(open_rtsp, source.location, source.name, settings))
    return LiveCamera(partial(open_v4l2, source.location, settings))
