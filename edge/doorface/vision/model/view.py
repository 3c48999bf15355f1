"""One aligned observation of a face, and the limits on its quality."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.events import Reason
from doorface.vision.model.geometry import Face, grey_of

VIEW_PX = 112
# From the brows to the mouth, clear of hair and background.
_INNER_FACE = np.s_[30:100, 26:86]


@dataclass(frozen=True, eq=False)
class View:
    """`pixels` is (112, 112, 3). `yaw_deg` is positive towards the picture's right."""

    face: Face
    pixels: Image
    yaw_deg: float
    cut_off: bool

    @cached_property
    def _inner(self) -> Floats:
        grey = grey_of(self.pixels[_INNER_FACE]).astype(np.float32)
        return cv2.GaussianBlur(grey, (0, 0), 1.0)

    @cached_property
    def brightness(self) -> float:
        return float(self._inner.mean())

    @cached_property
    def sharpness(self) -> float:
        """Fine detail relative to contrast, so that dimness does not count as blur."""
        return float(cv2.Laplacian(self._inner, -1).std() / (self._inner.std() + 1e-3))


@dataclass(frozen=True)
class ViewLimits:
    min_size_px: float
    min_brightness: float
    max_yaw_deg: float
    min_sharpness: float
    min_confidence: float

    def flaw(self, view: View) -> Reason | None:
        if view.face.box.size < self.min_size_px:
            return Reason.TOO_SMALL
        if view.cut_off:
            return Reason.CUT_OFF
        if view.brightness < self.min_brightness:
            return Reason.TOO_DARK
        if abs(view.yaw_deg) > self.max_yaw_deg:
            return Reason.TURNED_AWAY
        if view.sharpness < self.min_sharpness:
            return Reason.BLURRED
        if view.face.confidence < self.min_confidence:
            return Reason.OBSCURED
        return None
