"""Brightens a dark view before its features are taken. SFace is not indifferent to exposure."""

from dataclasses import dataclass, replace

import cv2

from doorface.vision.model.arrays import Floats
from doorface.vision.model.profile import FeatureExtractor
from doorface.vision.model.view import View

MIN_BRIGHTNESS = 90


@dataclass(frozen=True)
class Brightened:
    extractor: FeatureExtractor

    def extract(self, view: View) -> Floats:
        if view.brightness < MIN_BRIGHTNESS:
            gain = MIN_BRIGHTNESS / max(1.0, view.brightness)
            view = replace(view, pixels=cv2.convertScaleAbs(view.pixels, alpha=gain))
        return self.extractor.extract(view)
