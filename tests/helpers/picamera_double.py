"""Stands for picamera2 0.3.38 and libcamera, with the signatures, refusals and layouts of their source."""

import concurrent.futures
import sys
import time
from dataclasses import dataclass
from types import SimpleNamespace

import cv2
import numpy as np

# Size, bit depth, frames a second, and the part of the sensor that the mode sees.
SENSORS = {
    "imx219": [
        ((640, 480), 10, 103.33, (1000, 752, 1280, 960)),
        ((1640, 1232), 10, 41.85, (0, 0, 3280, 2464)),
        ((1920, 1080), 10, 47.57, (680, 692, 1920, 1080)),
        ((3280, 2464), 10, 21.19, (0, 0, 3280, 2464)),
        ((1640, 1232), 8, 83.70, (0, 0, 3280, 2464)),
    ],
    "imx708": [
        ((1536, 864), 10, 120.13, (768, 432, 3072, 1728)),
        ((2304, 1296), 10, 56.03, (0, 0, 4608, 2592)),
        ((4608, 2592), 10, 14.35, (0, 0, 4608, 2592)),
    ],
}
ROW_ALIGNMENT = 64


@dataclass(frozen=True)
class Transform:
    hflip: bool = False
    vflip: bool = False


class Request:
    def __init__(self, camera, image):
        self._camera, self._image = camera, image

    def make_array(self, name):
        stream = self._camera.camera_config[name]
        image = cv2.resize(self._image, stream["size"])
        if stream["format"] == "YUV420":
            padding = -image.shape[1] % ROW_ALIGNMENT
            return cv2.cvtColor(np.pad(image, ((0, 0), (0, padding), (0, 0))), cv2.COLOR_BGR2YUV_I420)
        return {"RGB888": image, "BGR888": image[..., ::-1]}[stream["format"]]

    def release(self):
        self._camera.free_buffers += 1


def install(monkeypatch, model, *scenes):
    """Returns the board, whose attributes a test may change.

    There is a camera for each scene. A scene that is a function of the time is filmed at the camera's frame rate.
    """
    board = SimpleNamespace(scenes=list(scenes), is_present=True, loose=set(), open={}, manager_runs=False, tuning=None)

    class Picamera2:
        @staticmethod
        def load_tuning_file(tuning_file, dir=None):
            if tuning_file != "imx219_noir.json":
                raise RuntimeError("Tuning file not found")
            return {"name": tuning_file}

        @staticmethod
        def global_camera_info():
            board.manager_runs = True
            found = range(len(scenes) if board.is_present else 0)
            return [{"Model": model, "Num": number, "Id": f"/base/soc/i2c{number}mux"} for number in found]

        def __init__(self, camera_num=0, verbose_console=None, tuning=None, allocator=None):
            if not board.manager_runs:
                board.tuning = tuning
            if camera_num >= len(self.global_camera_info()) or camera_num in board.open:
                raise RuntimeError("Camera __init__ sequence did not complete.")
            board.open[camera_num], self._number = self, camera_num
            self.started, self.controls, self._jobs = False, {}, 0
            names = [
                "FrameDurationLimits",
                "ExposureValue",
                "AeExposureMode",
                *(["AfMode"] if model == "imx708" else []),
            ]
            self.camera_controls = dict.fromkeys(names, (0, 1, 0))

        @property
        def sensor_modes(self):
            self.configure({"controls": {}})
            return [
                dict(zip(("size", "bit_depth", "fps", "crop_limits"), mode, strict=True)) for mode in SENSORS[model]
            ]

        def create_video_configuration(
            self, main={}, lores=None, raw={}, transform=Transform(), colour_space=None, buffer_count=6,  # noqa: B006
            controls={}, display="main", encode="main", queue=True, sensor={}, use_case="video",  # noqa: B006
        ):  # fmt: skip
            main = {"format": "XBGR8888", "size": (1280, 720)} | main
            for stream in (main, lores):
                if type(stream["size"]) is not tuple or stream["size"][0] % 2 or stream["size"][1] % 2:
                    raise RuntimeError("width and height should be even")
            if lores["format"] != "YUV420" or any(np.greater(lores["size"], main["size"])):
                raise RuntimeError("lores stream must be YUV, and may not exceed main")
            streams = {"main": main, "lores": lores, "sensor": sensor}
            return streams | {"transform": transform, "buffer_count": buffer_count, "controls": controls}

        def configure(self, camera_config=None):
            if self.started:
                raise RuntimeError("Camera must be stopped before configuring")
            self.camera_config = camera_config
            self.set_controls(camera_config["controls"])

        def set_controls(self, controls):
            for name in controls:
                if {"FrameRate": "FrameDurationLimits"}.get(name, name) not in self.camera_controls:
                    raise RuntimeError(f"Control {name} is not advertised by libcamera")
            self.controls |= controls

        def start(self, config=None, show_preview=False):
            self.started, self.free_buffers = True, self.camera_config["buffer_count"]

        def capture_request(self, wait=None, signal_function=None, flush=None):
            if self._number in board.loose or not self.free_buffers or not self.started:
                assert isinstance(wait, float), "this would wait for ever"
                self._jobs += 1
                raise concurrent.futures.TimeoutError
            self.free_buffers -= 1
            transform = self.camera_config["transform"]
            if callable(scene := board.scenes[self._number]):
                time.sleep(-time.monotonic() % (1 / self.controls["FrameRate"]))
                scene = scene(time.monotonic())
            image = scene[:: -1 if transform.vflip else 1, :: -1 if transform.hflip else 1]
            return Request(self, cv2.convertScaleAbs(image, alpha=2 ** self.controls.get("ExposureValue", 0)))

        def cancel_all_and_flush(self):
            self._jobs = 0

        def close(self):
            assert not self._jobs, "this would wait for ever behind the job that timed out"
            board.open.pop(self._number, None)
            board.manager_runs, self.started = bool(board.open), False

    controls = SimpleNamespace(
        AfModeEnum=SimpleNamespace(Manual=0, Auto=1, Continuous=2),
        AeExposureModeEnum=SimpleNamespace(Normal=0, Short=1, Long=2),
    )
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=Picamera2))
    monkeypatch.setitem(sys.modules, "libcamera", SimpleNamespace(Transform=Transform, controls=controls))
    return board
