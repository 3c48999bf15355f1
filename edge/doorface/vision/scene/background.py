"""Finds the places where the empty scene still shows, whatever has happened to the light."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.frame import THUMBNAIL_SIZE, Frame, rotate
from doorface.vision.model.geometry import resize

MAX_PIXELS = 640 * 480
MIN_WIDTH_PX = 160
GRAIN_SIGMA_PX, WINDOW_PX = 0.8, (5, 5)
MIN_CORRELATION = 0.8
# An edge's contrast may differ by this factor from what the change of brightness explains, as under infrared.
CONTRAST_RANGE = 2.5
# In grey levels.
NOISE_RANGE, MIN_TEXTURE, DARK_BELOW, SATURATED_ABOVE = (1.2, 4.0), 3.0, 16, 248
NOISE_MARGIN = 2.5
# Of the scene's textured pixels: what a region must hold to be the scene. Small regions match by chance.
MIN_ANCHOR_SHARE, MIN_ANCHOR_PX = 0.04, 40
# A scene with less texture than this share is known by its brightness alone, within this factor.
BLANK_SHARE, BLANK_GAIN = 0.02, 1.15
# What lies beyond a burnt-out place: its brightness, and the width that the glare may spoil.
WALL_GAIN, GLOW_PX = 1.08, 11


@dataclass(frozen=True, eq=False)
class Background:
    """A picture of the empty scene."""

    grey: Image
    colours: Image
    """BGR, and smaller."""
    doubted: Image
    """A coarse mask of the parts that may not be the scene."""

    @classmethod
    def of(cls, frame: Frame, doubted: Image | None = None) -> "Background":
        width, height = frame.size
        factor = min(1.0, math.sqrt(MAX_PIXELS / (width * height)))
        grey = frame.picture.shrunk(max(1, round(width * factor)), max(1, round(height * factor))).copy()
        colours = resize(frame.image, *THUMBNAIL_SIZE)
        return cls(grey, colours, np.zeros((1, 1), np.uint8) if doubted is None else doubted.astype(np.uint8))

    def rotated(self, degrees: int) -> "Background":
        return Background(*(rotate(each, degrees) for each in (self.grey, self.colours, self.doubted)))

    @property
    def size(self) -> tuple[int, int]:
        return self.grey.shape[1], self.grey.shape[0]

    def visible_in(self, frame: Frame, scale: float) -> Image:
        """A mask of the frame, at about that scale.

        A blank wall proves nothing by itself, since a screen can show one too. It counts where it can be reached from
        texture that matches, without crossing an edge that the scene lacks, such as a screen's.
        """
        full_width, full_height = self.size
        width = min(full_width, frame.size[0], max(MIN_WIDTH_PX, round(scale * frame.size[0])))
        size = width, max(1, round(width * full_height / full_width))
        # Both take the same steps down, or their edges would differ.
        then, now = (
            cv2.GaussianBlur(resize(each, *size).astype(np.float32), (0, 0), GRAIN_SIGMA_PX)
            for each in (self.grey, frame.picture.shrunk(full_width, full_height))
        )
        then_mean, now_mean = _local(then), _local(now)
        then_variance, now_variance = _local(then * then) - then_mean**2, _local(now * now) - now_mean**2
        covariance = _local(then * now) - then_mean * now_mean
        gain = (now_mean + 8) / (then_mean + 8)
        slope = np.clip(covariance / (then_variance + 0.1), gain / CONTRAST_RANGE, gain * CONTRAST_RANGE)
        residual = now_variance - slope * (2 * covariance - slope * then_variance)
        noise = np.clip(NOISE_MARGIN * math.sqrt(abs(np.quantile(residual[::4, ::4], 0.25))), *NOISE_RANGE)
        unexplained = residual - (1 - MIN_CORRELATION**2) * now_variance
        textured = then_variance > MIN_TEXTURE**2
        # Burnt-out white looks the same whatever lies there.
        burnt_out = ~textured & (np.maximum(now_mean, then_mean) > SATURATED_ABOVE)
        agrees = (
            (unexplained < noise**2)
            & ~burnt_out
            & (cv2.resize(self.doubted, size, interpolation=cv2.INTER_NEAREST) == 0)
        )
        if textured.mean() < BLANK_SHARE:
            return np.asarray(agrees & (then_mean > DARK_BELOW) & (gain < BLANK_GAIN) & (gain > 1 / BLANK_GAIN))
        least = max(MIN_ANCHOR_PX, MIN_ANCHOR_SHARE * textured.sum())
        anchors = textured & (unexplained < 0)
        visible = _regions_with(agrees, anchors, least)
        if not (burnt_out.any() and visible.any()):
            return visible
        # A bright window must not cut off the wall beyond it, if that is as bright as it should be.
        bridged = visible | (agrees & _is_as_bright(then_mean, gain, visible))
        bridged |= cv2.dilate(burnt_out.astype(np.uint8), np.ones((GLOW_PX, GLOW_PX), np.uint8)) > 0
        return np.asarray(agrees & _regions_with(bridged, anchors, least))


def _local(values: Floats) -> Floats:
    return cv2.blur(values, WINDOW_PX)


def _is_as_bright(levels: Floats, gain: Floats, visible: Image) -> Image:
    """Where the brightness has changed as it has in the visible scene at the same level. Exposure bends the tones."""
    bands = (levels / 16).astype(np.uint8)
    counts, sums = (np.bincount(bands[visible], weights, minlength=16) for weights in (None, gain[visible]))
    expected = (sums / np.maximum(counts, 1)).astype(np.float32).take(bands)
    return np.asarray((gain < expected * WALL_GAIN) & (gain * WALL_GAIN > expected))


def _regions_with(mask: Image, anchors: Image, least: float) -> Image:
    """The mask's connected regions that hold enough anchors. A thin gap in an edge joins nothing."""
    opened = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    count, labels = cv2.connectedComponents(opened, connectivity=4)
    is_scene = np.bincount(labels[anchors], minlength=count) >= least
    is_scene[0] = False
    return np.asarray(is_scene.take(np.asarray(labels, np.intp)))
