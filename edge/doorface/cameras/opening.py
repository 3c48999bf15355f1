"""Opens the camera that a source names."""

from functools import partial
from pathlib import Path

from doorface.cameras import jetson
from doorface.cameras.camera import Camera
from doorface.cameras.live import LiveCamera
from doorface.cameras.network.camera import NetworkCamera
from doorface.cameras.network.rtsp import open_rtsp
from doorface.cameras.paced_file import PacedFile
from doorface.cameras.picamera import PiDriver, require_picamera2
from doorface.cameras.settings import CameraSettings
from doorface.cameras.source import Kind, Source
from doorface.cameras.v4l2 import open_v4l2
from doorface.cameras.video_file import VideoFile
from doorface.errors import DoorfaceError


def open_camera(source: Source, settings: CameraSettings) -> Camera:
    """Opens a source. A missing camera is waited for, and a missing file is an error."""
    if source.kind is Kind.FILE and not Path(source.location).exists():
        raise DoorfaceError(
            f"there is no video {source.name}; other sources are picamera, jetson, /dev/video0,"
            " rtsp://HOST/PATH and http://HOST/PATH"
        )
    if source.kind is Kind.FILE:
        return PacedFile(VideoFile(Path(source.location), settings.pixel_aspect), settings.rotation_deg)
    if source.kind is Kind.PICAMERA:
        require_picamera2()
        return LiveCamera(partial(PiDriver, int(source.location), settings), needs_new_process=True)
    if source.kind is Kind.JETSON:
        open_driver = partial(jetson.JetsonDriver, int(source.location), settings)
        return LiveCamera(open_driver, close_timeout_s=jetson.CLOSE_TIMEOUT_S)
    if source.kind is Kind.RTSP:
        return NetworkCamera(partial(open_rtsp, source), settings)
    if source.kind is Kind.HTTP:
        # requests is slow to import.
        from doorface.cameras.network.http import open_http

        return NetworkCamera(partial(open_http, source, settings.max_fps), settings)
    return LiveCamera(partial(open_v4l2, source.location, settings))
