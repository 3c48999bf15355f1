"""What skipped decoding costs a visitor: names lost, and names later than with every frame decoded.

Real faces are pasted into the empty doorway, in front of any weather, and encoded. The packets are played on a
simulated clock, which the decoder's and the pipeline's CPU time moves on.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import av
import numpy as np

from doorface.cameras.network.connection import DatedPacket
from doorface.cameras.network.frame_skip import SkippingDecoder
from doorface.cameras.settings import CameraSettings
from doorface.vision.model.arrays import Image
from doorface.vision.model.events import EventType
from doorface.vision.model.geometry import resize
from doorface.vision.pipeline import Pipeline
from measure import weather
from measure.study import Study, images_of
from measure.tables import table
from measure.weather import Weather

FPS, WIDTH, HEIGHT = 20, 640, 480
VISITS = 12
# Long enough for the decoder to go idle, and out of step with every interval between key frames.
PERIOD_S = 11.15
# The first visit comes after this many periods, by when the weather has been learned.
EMPTY_PERIODS = 2
CONSTANT = {"b": "600k", "maxrate": "600k", "bufsize": "600k", "nal-hrd": "cbr"}
USUAL = CONSTANT | {"g": str(2 * FPS)}
STREAMS: dict[str, tuple[Weather, dict[str, str]]] = {
    "Calm": (weather.calm, USUAL),
    "Calm, variable bit rate": (weather.calm, {"crf": "25", "g": str(2 * FPS)}),
    **{f"Calm, key frames every {gap_s} s": (weather.calm, CONSTANT | {"g": str(gap_s * FPS)}) for gap_s in (1, 4)},
    **{title: (kind, USUAL) for title, kind in weather.KINDS.items()},
}

Approach = Callable[[float], float]
"""The visitor's size at a time since the visit began, as a share of the full size; 0 once they have gone."""

APPROACHES: dict[str, Approach] = {
    "Appears for 2 s": lambda time_s: float(time_s < 2),
    "Walks up from 5 m": lambda time_s: float(time_s < 5) / max(1, 5 - 1.3 * time_s),
}


def _visitors(study: Study) -> list[list[Image]]:
    clips = sorted(study.data.glob("visits/nrc/probe/*/*.mp4"))
    return [images_of(clips[index * len(clips) // VISITS]) for index in range(VISITS)]


def scene(study: Study, kind: Weather, approach: Approach) -> Iterator[Image]:
    """Each visitor stands in another place, so that some stand where the weather is."""
    rng, visitors = np.random.default_rng(20), _visitors(study)
    paint = kind(resize(images_of(study.clip("doorway-empty"))[0], WIDTH, HEIGHT), rng)
    places = rng.integers((WIDTH // 2, HEIGHT // 2), size=(VISITS, 2)).tolist()
    for index in range(round((EMPTY_PERIODS + VISITS) * PERIOD_S * FPS)):
        image, (period, since_s) = paint(index / FPS), divmod(index / FPS, PERIOD_S)
        if (visit := int(period) - EMPTY_PERIODS) >= 0 and (share := approach(since_s)):
            images, (left, top) = visitors[visit], places[visit]
            width, height = round(share * WIDTH / 2), round(share * HEIGHT / 2)
            shown = [*images, *images[::-1]][round(since_s * FPS) % (2 * len(images))]
            image[top : top + height, left : left + width] = resize(shown, width, height)
        yield image


def named_at(study: Study, path: Path, may_skip: bool) -> dict[int, float]:
    """When each visit's name came out."""
    pipeline = Pipeline(study.profile("learned"), study.residents("learned", "nrc"))
    named: dict[int, float] = {}
    now_s, latest_s = 0.0, -1.0
    with av.open(path) as container:
        codec = container.streams.video[0].codec_context
        decoder = SkippingDecoder(codec.name, codec.extradata, CameraSettings(), pipeline.finds_face, lambda: now_s)
        for index, packet in enumerate(each for each in container.demux() if each.size):
            now_s = max(now_s, index / FPS)
            decoder.put(DatedPacket(packet, index / FPS, True))
            while decoder.has_work and now_s < (index + 1) / FPS:
                started_s, events = time.process_time(), []
                if (frame := decoder.step(not may_skip or bool(pipeline.tracks))) and frame.time_s > latest_s:
                    latest_s, events = frame.time_s, pipeline.step(frame)
                now_s += time.process_time() - started_s
                if any(event.type is EventType.RECOGNIZED for event in events):
                    named.setdefault(int(latest_s / PERIOD_S), now_s)
    return named


def _cells(study: Study, path: Path) -> list[str]:
    full, skipping = (named_at(study, path, may_skip) for may_skip in (False, True))
    later_s = [max(0, skipping[visit] - at_s) for visit, at_s in full.items() if visit in skipping]
    return [f"{len(skipping)} / {len(full)}", f"{median(later_s):.2f} s / {max(later_s):.2f} s"]


def report(study: Study) -> str:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "visits.mp4")
        for title, (kind, options) in STREAMS.items():
            rows.append([title])
            for approach in APPROACHES.values():
                weather.encode(path, weather.grainy(scene(study, kind, approach)), FPS, options)
                rows[-1] += _cells(study, path)
    columns = [f"{visitor}: {what}" for visitor in APPROACHES for what in ("named", "later by, median / most")]
    return table([f"{VISITS} visits; named when skipping / decoding all", *columns], rows)


SECTIONS = {"stream-delay": report}
