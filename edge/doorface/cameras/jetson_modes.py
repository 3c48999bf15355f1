"""Chooses the size and rate to ask of a Jetson's sensor, from the modes that NVIDIA's plugin lists."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from doorface.cameras.settings import CameraSettings

MAX_WIDTH_PX = 1280
BINNINGS = (1, 2, 4)
# A binned mode can lose a few pixels at the edge.
BINNING_TOLERANCE = 0.02
_LISTED_MODE = re.compile(r"GST_ARGUS: (\d+) x (\d+) FR = (\d+\.\d+) fps")


@dataclass(frozen=True)
class SensorMode:
    number: int
    size: tuple[int, int]
    fps: int


def parse_modes(output: str) -> list[SensorMode]:
    return [
        SensorMode(number, (int(width), int(height)), round(float(fps)))
        for number, (width, height, fps) in enumerate(_LISTED_MODE.findall(output))
    ]


def choose_mode(modes: Sequence[SensorMode], settings: CameraSettings) -> SensorMode:
    """The mode that `resolution` names, or else the smallest that sees the whole field and is fast enough.

    The plugin does not say which modes are crops, so only the largest and its binned forms count as whole.
    """
    largest = max(modes, key=lambda mode: mode.size[0] * mode.size[1])
    named = [mode for mode in modes if mode.size == settings.resolution]
    whole = [mode for mode in modes if any(_is_binned(mode, largest, factor) for factor in BINNINGS)]
    width = min((settings.resolution or (MAX_WIDTH_PX, 0))[0], MAX_WIDTH_PX)
    return min(named or whole, key=lambda mode: (-min(mode.fps, settings.max_fps), mode.size[0] < width, mode.size))


def frame_size(mode: SensorMode, settings: CameraSettings) -> tuple[int, int]:
    """The upright picture's size. It has the mode's shape, since any other would be stretched."""
    limit = settings.resolution or mode.size
    factor = min(1.0, limit[0] / mode.size[0], limit[1] / mode.size[1])
    while mode.size[0] * factor > MAX_WIDTH_PX:
        factor /= 2
    width, height = (round(side * factor / 2) * 2 for side in mode.size)
    return (height, width) if settings.rotation_deg % 180 else (width, height)


def _is_binned(mode: SensorMode, largest: SensorMode, factor: int) -> bool:
    sides = zip(mode.size, largest.size, strict=True)
    return all(abs(side * factor / full - 1) <= BINNING_TOLERANCE for side, full in sides)
