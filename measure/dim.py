"""A picture as a cheap camera sees it at night."""

from collections.abc import Generator

import cv2
import numpy as np

from doorface.cameras.sampling import Selection
from doorface.cameras.video_file import VideoFile
from doorface.vision.model.arrays import Image
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import grey_of
from measure.spoofs import noisy

GAIN = 0.3
NOISE_LEVEL = 5.0


def dimmed(image: Image, rng: np.random.Generator, grey: bool = True) -> Image:
    dim = noisy(GAIN * (grey_of(image) if grey else image).astype(np.float32), NOISE_LEVEL, rng)
    return cv2.cvtColor(dim, cv2.COLOR_GRAY2BGR) if grey else dim


class DimVideo(VideoFile):
    def _read(self, selection: Selection) -> Generator[Frame, None, None]:
        rng = np.random.default_rng(0)
        for frame in super()._read(selection):
            yield Frame(dimmed(frame.image, rng), frame.time_s)
