"""The demo door's camera: a drawn garden path, on which the sample faces come and go."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import av
import cv2
import numpy as np

from doorface.vision.model.arrays import Image
from doorface.vision.model.geometry import rescale
from doorface_trainer.demo import samples
from doorface_trainer.demo.replay import STRANGERS
from doorface_trainer.enrol.photo import read_photo

WIDTH, HEIGHT, FPS = 512, 384, 10
GAP_S, STAY_S, ROUNDS = 4, 4, 40
# Where the middle of the man's head is in some frames of the sample video.
_HEAD_X = {0: 172, 40: 163, 62: 160, 80: 146, 100: 134, 119: 144}
_COATS = ((92, 64, 44), (62, 70, 128), (70, 92, 66))


def resident_heads() -> list[Image]:
    frames = samples.carphone_frames()
    middles = np.interp(range(len(frames)), list(_HEAD_X), list(_HEAD_X.values())).astype(int)
    return [frame[22:218, x - 68 : x + 68] for frame, x in zip(frames, middles, strict=True)]


def write_enrolment(path: Path, heads: Sequence[Image]) -> Path:
    garden = _garden()
    return samples.write_video(path, (_standing(garden, head, 0, _COATS[0]) for head in heads))


def write_doorway(path: Path, resident: Sequence[Image]) -> Path:
    """The resident, and then each stranger, again and again."""
    heads = resident[:: samples.FPS // FPS]
    strangers = [rescale(read_photo(samples.orl_photos(person)[0]), 1.7) for person in STRANGERS]
    visitors = [[*heads, *reversed(heads)], *([photo] * STAY_S * FPS for photo in strangers)]
    once = samples.write_video(path.with_stem("once"), chain.from_iterable(map(_visit, visitors, _COATS)), FPS)
    _repeat(once, path, ROUNDS)
    once.unlink()
    return path


def _visit(heads: Sequence[Image], coat: tuple[int, int, int]) -> Iterator[Image]:
    garden = _garden()
    yield from [garden] * FPS
    for head, shift in zip(heads, np.linspace(-45, 35, len(heads)), strict=True):
        yield _standing(garden, head, round(shift), coat)
    yield from [garden] * (GAP_S * FPS)


def _garden() -> Image:
    image = np.linspace((226, 204, 176), (232, 230, 222), HEIGHT).astype(np.uint8)[:, np.newaxis].repeat(WIDTH, axis=1)
    for x, y, radius in ((30, 170, 80), (130, 200, 55), (400, 195, 60), (495, 160, 85)):
        cv2.circle(image, (x, y), radius, (98, 128, 84), -1, cv2.LINE_AA)
    image[240:] = (110, 152, 108)
    for x in chain(range(6, 200, 24), range(318, WIDTH, 24)):
        image[196:262, x : x + 13] = (232, 236, 236)
    cv2.fillConvexPoly(image, np.array([(214, 240), (298, 240), (390, HEIGHT), (122, HEIGHT)]), (186, 188, 186))
    return np.asarray(cv2.GaussianBlur(image, (0, 0), 1.5), np.uint8)


def _standing(garden: Image, head: Image, shift: int, coat: tuple[int, int, int]) -> Image:
    image, (height, width) = garden.copy(), head.shape[:2]
    left, top = (WIDTH - width) // 2 + shift, 290 - height
    cv2.ellipse(image, (left + width // 2, HEIGHT), (135, 125), 0, 0, 360, coat, -1, cv2.LINE_AA)
    oval = np.zeros((height, width), np.float32)
    cv2.ellipse(oval, (width // 2, height // 2), (width // 2 - 6, height // 2 - 4), 0, 0, 360, (1,), -1)
    weight, behind = cv2.GaussianBlur(oval, (0, 0), 2), image[top : top + height, left : left + width]
    behind[:] = cv2.blendLinear(head, behind, weight, 1 - weight)
    return image


def _repeat(source: Path, target: Path, times: int) -> None:
    """Copies the packets, which takes no encoding."""
    with av.open(str(target), "w") as output:
        stream, start = None, 0
        for _ in range(times):
            with av.open(str(source)) as video:
                own = video.streams.video[0]
                stream = stream or output.add_stream_from_template(own)
                for packet in video.demux(own):
                    if packet.pts is not None and packet.dts is not None:
                        packet.pts, packet.dts, packet.stream = packet.pts + start, packet.dts + start, stream
                        output.mux(packet)
                start += own.duration or 0
