"""Simulated weather and traffic over a still view, and a camera's encoder. Nothing in them repeats.

The decoder's thresholds were chosen on `bush`, `rain` and `cars`, with other views and seeds than the benchmark's.
"""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image

Painter = Callable[[float], Image]
"""Gives a new picture of the view at a time."""
Weather = Callable[[Image, np.random.Generator], Painter]

LONGEST_S = 600
GRAIN_LEVEL = 3


def calm(view: Image, rng: np.random.Generator) -> Painter:
    return lambda _: view.copy()


def bush(view: Image, rng: np.random.Generator) -> Painter:
    """A ninth of the view is leaves that sway in gusts."""
    height, width = (side // 3 for side in view.shape[:2])
    shade = 0.25 + 0.75 * _blotches(rng, width, height, width / 50)
    leaves = (shade[..., np.newaxis] * (70, 190, 90)).astype(np.uint8)
    sway, top, left = _sway(rng, width, height, width / 30), rng.integers(3) * height, rng.integers(3) * width

    def paint(time_s: float) -> Image:
        image = view.copy()
        image[top : top + height, left : left + width] = sway(leaves, time_s)
        return image

    return paint


def flag(view: Image, rng: np.random.Generator) -> Painter:
    """Broad stripes that flap far over what is behind them."""
    height, width = view.shape[0] // 2, view.shape[1] // 3
    cloth = np.zeros((height, width, 4), np.uint8)
    for band, colour in enumerate([(30, 30, 200), (245, 245, 245), (120, 40, 10)], 1):
        cloth[band * height // 5 : (band + 1) * height // 5, : width * 4 // 5] = (*colour, 255)
    sway = _sway(rng, width, height, height / 6)

    def paint(time_s: float) -> Image:
        image, flown = view.copy(), sway(cloth, 2 * time_s)
        np.copyto(image[:height, :width], flown[..., :3], where=flown[..., 3:] > 127)
        return image

    return paint


def shadows(view: Image, rng: np.random.Generator) -> Painter:
    """A tree's shadows sway over the lower two thirds of the view."""
    height, width = view.shape[0] * 2 // 3, view.shape[1]
    light = (255 - 110 * _blotches(rng, width // 4, height // 4, width / 250)).astype(np.uint8)
    sway = _sway(rng, width // 4, height // 4, width / 250)

    def paint(time_s: float) -> Image:
        image, now = view.copy(), cv2.cvtColor(cv2.resize(sway(light, time_s), (width, height)), cv2.COLOR_GRAY2BGR)
        image[-height:] = cv2.multiply(image[-height:], now, scale=1 / 255)
        return image

    return paint


def rain(view: Image, rng: np.random.Generator) -> Painter:
    """Bright streaks everywhere, now more and now fewer."""
    height, width = view.shape[:2]
    strength = _gusts(rng)

    def paint(time_s: float) -> Image:
        streaks = np.zeros_like(view)
        for x, y, length, level in rng.random((round(600 * strength(time_s)), 4)):
            start, fall = np.array([x * width, y * height]), (0.02 + 0.06 * length) * height * np.array([0.2, 1])
            ends = start.astype(int).tolist(), (start + fall).astype(int).tolist()
            cv2.line(streaks, *ends, (30 + 70 * level,) * 3, max(1, width // 900))
        return cv2.add(view, streaks)

    return paint


def night_rain(view: Image, rng: np.random.Generator) -> Painter:
    """Drops that flare in a camera's own infrared light. The few near the lens are large."""
    height, width = view.shape[:2]
    night, strength = cv2.cvtColor(cv2.cvtColor(view, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR) // 3, _gusts(rng)

    def paint(time_s: float) -> Image:
        drops = np.zeros((height // 2, width // 2, 3), np.uint8)
        for x, y, nearness in rng.random((round(80 * strength(time_s)), 3)):
            radius = max(1, round(width / 150 * nearness**8))
            centre = round(x * width / 2), round(y * height / 2)
            cv2.ellipse(drops, centre, (radius, 5 * radius), -10, 0, 360, (200 - 110 * nearness,) * 3, cv2.FILLED)
        return cv2.add(night, cv2.resize(cv2.blur(drops, (3, 3)), (width, height)))

    return paint


def cars(view: Image, rng: np.random.Generator) -> Painter:
    """Two lanes, with a car of any colour about every 4 s."""
    passing, size = _traffic(rng, view, 4), view.shape[1] // 12

    def paint(time_s: float) -> Image:
        image = view.copy()
        for x, y, colour in passing(time_s):
            cv2.rectangle(image, (x - size, y - size // 3), (x + size, y + size // 4), colour, cv2.FILLED)
            cv2.rectangle(image, (x - size // 2, y - size * 2 // 3), (x + size // 2, y - size // 3), (60, 50, 40), -1)
            for wheel_x in (x - size * 2 // 3, x + size * 2 // 3):
                cv2.circle(image, (wheel_x, y + size // 4), size // 5, (20, 20, 20), cv2.FILLED)
        return image

    return paint


def headlights(view: Image, rng: np.random.Generator) -> Painter:
    """At dusk, a car about every 7 s, whose lamps light up a wide patch."""
    dusk, passing, (height, width) = view // 2, _traffic(rng, view, 7), view.shape[:2]
    down, across = np.indices((height // 8, width // 8), np.float32) * 8

    def paint(time_s: float) -> Image:
        glow = np.zeros_like(down)
        for x, y, _ in passing(time_s):
            distance = np.hypot(across - x, 2 * (down - y)) / width
            glow += 255 * (distance < 0.015) + 70 * np.exp(-((distance / 0.15) ** 2))
        light = cv2.resize(glow.clip(0, 255).astype(np.uint8), (width, height))
        return cv2.add(dusk, cv2.cvtColor(light, cv2.COLOR_GRAY2BGR))

    return paint


KINDS: dict[str, Weather] = {
    "Wind: a bush": bush,
    "Wind: a flag": flag,
    "Wind: a tree's shadows": shadows,
    "Rain": rain,
    "Rain at night": night_rain,
    "Traffic": cars,
    "Traffic at dusk": headlights,
}


def grainy(images: Iterable[Image], level: float = GRAIN_LEVEL) -> Iterator[Image]:
    """With a sensor's noise."""
    rng, grain = np.random.default_rng(0), None
    for image in images:
        height, width = image.shape[:2]
        if grain is None:
            grain = rng.normal(0, level, (height + 256, width + 256, 1)).round().astype(np.int8).repeat(3, axis=2)
        top, left = rng.integers(256, size=2)
        yield cv2.add(image, grain[top : top + height, left : left + width], dtype=cv2.CV_8U)


def encode(path: Path, images: Iterable[Image], fps: int, options: dict[str, str], codec: str = "libx264") -> Path:
    """As a camera does: with no B-frames, and key frames only at their interval."""
    with av.open(path, "w") as container:
        fixed = {"preset": "superfast", "bf": "0", "sc_threshold": "0", "threads": "1"}
        stream = container.add_stream(codec, fps, fixed | options)
        assert isinstance(stream, av.VideoStream)
        if codec == "libx265":
            # GStreamer's RTSP server takes no other kind.
            stream.codec_tag = "hvc1"
        for index, image in enumerate(images):
            if not index:
                stream.height, stream.width = image.shape[:2]
            planes: Image = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode(None))
    return path


def _blotches(rng: np.random.Generator, width: int, height: int, size_px: float) -> Floats:
    """(height, width), from 0 to 1."""
    coarse = rng.normal(0.5, 0.7, (round(height / size_px), round(width / size_px)))
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC).clip(0, 1)


def _gusts(rng: np.random.Generator) -> Callable[[float], float]:
    """A strength from 0.2 to 1, which wanders every 5 s."""
    times_s = np.arange(0, LONGEST_S, 5)
    strengths = rng.uniform(0.2, 1, len(times_s))
    return lambda time_s: float(np.interp(time_s, times_s, strengths))


def _sway(rng: np.random.Generator, width: int, height: int, reach_px: float) -> Callable[[Image, float], Image]:
    """Bends a picture of that size, each part at its own pace."""
    places = np.ascontiguousarray(np.indices((width, height), np.float32).T)
    strength, phases, paces = _gusts(rng), rng.uniform(0, 7, (5, 7, 2)), rng.uniform(1.5, 5, (5, 7, 2))

    def sway(image: Image, time_s: float) -> Image:
        shifts = (reach_px * strength(time_s) * np.sin(phases + paces * time_s)).astype(np.float32)
        sources = places + cv2.resize(shifts, (width, height), interpolation=cv2.INTER_CUBIC)
        return cv2.remap(image, sources, np.empty(0), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)

    return sway


def _traffic(
    rng: np.random.Generator, view: Image, interval_s: float
) -> Callable[[float], Iterator[tuple[int, int, list[int]]]]:
    """The place and colour of each car in view."""
    height, width = view.shape[:2]
    starts_s, road = rng.exponential(interval_s, round(LONGEST_S / interval_s)).cumsum(), rng.uniform(0.15, 0.5)
    every = [(each, rng.uniform(1.5, 4), rng.integers(2), rng.integers(256, size=3).tolist()) for each in starts_s]

    def passing(time_s: float) -> Iterator[tuple[int, int, list[int]]]:
        for start_s, span_s, lane, colour in every:
            if 0 <= (share := (time_s - start_s) / span_s) <= 1:
                across = 1.4 * (share if lane else 1 - share) - 0.2
                yield round(across * width), round((road + 0.08 * lane) * height), colour

    return passing
