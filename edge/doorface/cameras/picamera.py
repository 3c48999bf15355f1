"""A Raspberry Pi camera, through picamera2."""

import concurrent.futures
import importlib
import os
import threading
import time
from typing import Any

import cv2

from doorface.cameras.exposure import ExposureSteering
from doorface.cameras.live import Driver
from doorface.cameras.settings import CameraSettings
from doorface.errors import DoorfaceError
from doorface.vision.model.frame import Frame

LARGEST_FRAME = (1280, 960)
# Twice the frame skip's thumbnail, so that it gets there by halving.
SMALL_FRAME = (384, 288)
# A binned mode can lose a few pixels at the edge.
FULL_VIEW_SHARE = 0.95
BUFFERS = 4
FRAME_TIMEOUT_S = 3.0
# Two cameras open in two threads, and share libcamera's one manager and its tuning.
_OPENING = threading.Lock()


def require_picamera2() -> Any:
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:ERROR")
    try:
        return importlib.import_module("picamera2")
    except (ImportError, ValueError) as error:  # ValueError is from a simplejpeg that was built for another numpy.
        raise DoorfaceError(
            f"cannot load picamera2 ({error}); scripts/install.sh sets it up, with the numpy that it needs"
        ) from error


class PiDriver(Driver):
    def __init__(self, number: int, settings: CameraSettings) -> None:
        with _OPENING:
            self._camera = _open(number, settings.noir)
        self._exposure = ExposureSteering()
        # The sensor can flip, but not turn a quarter.
        self._rotation_deg = 0 if settings.rotation_deg == 180 else settings.rotation_deg
        try:
            self._start(settings)
        except Exception:
            self._camera.close()
            raise

    def capture(self, face_brightness: float | None) -> Frame:
        if self._can_steer and self._exposure.update(face_brightness, time.monotonic()):
            self._camera.set_controls({"ExposureValue": self._exposure.stops})
        request, time_s = self._next_request(), time.monotonic()
        try:
            image, planes = request.make_array("main"), request.make_array("lores")
        finally:
            request.release()
        # The rows are padded, and the padding can only be cut off after the conversion.
        small = cv2.cvtColor(planes, cv2.COLOR_YUV2BGR_I420)[:, : self._small_width]
        return Frame(image, time_s, small).rotated(self._rotation_deg)

    def skip(self) -> None:
        self._next_request().release()

    def close(self) -> None:
        # A request that timed out is still queued, and stopping would wait behind it. Old releases lack the call.
        if hasattr(self._camera, "cancel_all_and_flush"):
            self._camera.cancel_all_and_flush()
        self._camera.close()

    def _next_request(self) -> Any:
        try:
            return self._camera.capture_request(wait=FRAME_TIMEOUT_S)
        except concurrent.futures.TimeoutError as error:
            raise DoorfaceError("the Pi camera stopped sending; switch off, and reseat its ribbon cable") from error

    def _start(self, settings: CameraSettings) -> None:
        libcamera = importlib.import_module("libcamera")
        largest = settings.resolution or LARGEST_FRAME
        mode = _full_view_mode(self._camera.sensor_modes, largest[0], settings.max_fps)
        size = _fit(mode["size"], largest)
        small_size = _fit(size, SMALL_FRAME)
        offered = self._camera.camera_controls
        controls = {"FrameRate": min(settings.max_fps, mode["fps"])}
        if "AfMode" in offered:
            controls["AfMode"] = libcamera.controls.AfModeEnum.Continuous
        if "AeExposureMode" in offered:
            # At dusk the normal mode exposes for 50 ms or more, which blurs a walker. This one raises the gain first.
            controls["AeExposureMode"] = libcamera.controls.AeExposureModeEnum.Short
        is_flipped = settings.rotation_deg == 180
        self._camera.configure(
            self._camera.create_video_configuration(
                # In picamera2's naming, RGB888 is blue, green, red.
                main={"size": size, "format": "RGB888"},
                lores={"size": small_size, "format": "YUV420"},
                sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
                transform=libcamera.Transform(hflip=is_flipped, vflip=is_flipped),
                buffer_count=BUFFERS,
                controls=controls,
            )
        )
        self._camera.start()
        self._small_width, self._can_steer = small_size[0], "ExposureValue" in offered


def _open(number: int, noir: bool) -> Any:
    picamera2 = require_picamera2().Picamera2
    # Asked first, since the constructor leaks a pipe each time that it fails.
    cameras = picamera2.global_camera_info()
    if 0 < len(cameras) <= number:
        raise DoorfaceError(
            f"there is no picamera:{number}, since the Pi finds {len(cameras)} camera(s); the number counts cameras"
            " from 0, not ports, so a lone camera is `picamera` on either port"
        )
    if not cameras:
        raise DoorfaceError("the Pi camera is not there; switch off, reseat its cable, and try rpicam-hello")
    model = cameras[number]["Model"]
    try:
        camera = picamera2(number)
    except (RuntimeError, IndexError) as error:
        raise DoorfaceError("cannot open the Pi camera; stop the other program that uses it") from error
    if not noir or model.endswith("_noir"):
        return camera
    # libcamera reads the tuning as it starts, and starts afresh only after the last camera is closed.
    camera.close()
    try:
        tuning = picamera2.load_tuning_file(f"{model}_noir.json")
    except RuntimeError as error:
        raise DoorfaceError(f"there is no NoIR tuning for the sensor {model}; set noir = false") from error
    return picamera2(number, tuning=tuning)


def _full_view_mode(modes: list[dict[str, Any]], width: int, fps: float) -> dict[str, Any]:
    """The smallest fitting mode that sees the whole field. libcamera would pick by size, and small modes are crops."""
    raw = [mode for mode in modes if "crop_limits" in mode]
    if not raw:
        raise DoorfaceError("picamera found a USB camera; give its path in /dev/v4l/by-id/ as the source")

    def area(mode: dict[str, Any]) -> int:
        return int(mode["crop_limits"][2] * mode["crop_limits"][3])

    full = [mode for mode in raw if area(mode) >= FULL_VIEW_SHARE * max(map(area, raw))]
    return min(full, key=lambda mode: (mode["fps"] < fps, mode["size"][0] < width, mode["size"], -mode["bit_depth"]))


def _fit(size: tuple[int, int], limit: tuple[int, int]) -> tuple[int, int]:
    """Shrinks a size to a limit and keeps its shape, since any other would be cropped."""
    factor = min(1.0, limit[0] / size[0], limit[1] / size[1])
    return round(size[0] * factor / 4) * 4, round(size[1] * factor / 4) * 4
