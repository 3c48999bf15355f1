"""What skipped decoding costs a visitor: names lost, and names later than with every frame decoded.

Real faces are pasted into the empty doorway and encoded. The packets are played on a simulated clock, which the
decoder's and the pipeline's CPU time moves on.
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
from doorface.cameras.network.hardware import software_decoder
from doorface.cameras.settings import CameraSettings
from doorface.vision.model.arrays import Image
from doorface.vision.model.events import EventType
from doorface.vision.model.geometry import resize
from doorface.vision.pipeline import Pipeline
from measure.study import Study, images_of
from measure.tables import table

FPS, WIDTH, HEIGHT = 20, 640, 480
VISITS = 12
# Long enough for the decoder to go idle, and out of step with every interval between key frames.
PERIOD_S = 11.15
CONSTANT = {"b": "600k", "maxrate": "600k", "bufsize": "600k", "nal-hrd": "cbr"}
STREAMS = {"Constant, 1 s": (CONSTANT, 1), "Constant, 2 s": (CONSTANT, 2), "Variable, 2 s": ({"crf": "25"}, 2)}
STREAMS |= {"Constant, 4 s": (CONSTANT, 4), "Constant, 10 s": (CONSTANT, 10)}

Approach = Callable[[float], float]
"""The visitor's size at a time since the visit began, as a share of the full size; 0 once they have gone."""

APPROACHES: dict[str, Approach] = {
    "Appears for 2 s": lambda time_s: float(time_s < 2),
    "Walks up from 5 m": lambda time_s: float(time_s < 5) / max(1, 5 - 1.3 * time_s),
}


def _visitors(study: Study) -> list[tuple[str, list[Image]]]:
    clips = sorted(study.data.glob("visits/nrc/probe/*/*.mp4"))
    return [(clip.parent.name, images_of(clip)) for clip in (clips[i * len(clips) // VISITS] for i in range(VISITS))]


def _scene(study: Study, approach: Approach) -> Iterator[Image]:
    empty, visitors = resize(images_of(study.clip("doorway-empty"))[0], WIDTH, HEIGHT), _visitors(study)
    noise = np.random.default_rng(0).normal(0, 3, (7, HEIGHT, WIDTH, 1))
    backgrounds = (empty + noise).clip(0, 255).astype(np.uint8)
    for index in range(round((VISITS + 1) * PERIOD_S * FPS)):
        image, (visit, since_s) = backgrounds[index % len(noise)].copy(), divmod(index / FPS, PERIOD_S)
        if visit and (share := approach(since_s)):
            images = visitors[int(visit) - 1][1]
            width, height = round(share * WIDTH / 2), round(share * HEIGHT / 2)
            shown = [*images, *images[::-1]][round(since_s * FPS) % (2 * len(images))]
            image[120 : 120 + height, 240 : 240 + width] = resize(shown, width, height)
        yield image


def _encode(path: Path, images: Iterator[Image], options: dict[str, str], key_interval_s: int) -> None:
    with av.open(path, "w") as container:
        fixed = {"preset": "superfast", "bf": "0", "sc_threshold": "0", "threads": "1"}
        stream = container.add_stream("libx264", FPS, fixed | options)
        stream.width, stream.height, stream.gop_size = WIDTH, HEIGHT, key_interval_s * FPS
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        container.mux(stream.encode(None))


def _named_at(study: Study, path: Path, may_skip: bool) -> dict[int, float]:
    """When each visit's name came out."""
    pipeline = Pipeline(study.profile("learned"), study.residents("learned", "nrc"))
    named: dict[int, float] = {}
    now_s, latest_s = 0.0, -1.0
    with av.open(path) as container:
        codec = container.streams.video[0].codec_context
        main, keys = (software_decoder(codec.name, codec.extradata) for _ in range(2))
        decoder = SkippingDecoder(main, keys, CameraSettings(), lambda: now_s)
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


def report(study: Study) -> str:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "visits.mp4")
        for visitor, approach in APPROACHES.items():
            for stream, (options, key_interval_s) in STREAMS.items():
                _encode(path, _scene(study, approach), options, key_interval_s)
                full, skipping = (_named_at(study, path, may_skip) for may_skip in (False, True))
                later_s = [skipping[visit] - at_s for visit, at_s in full.items() if visit in skipping]
                delays = [f"{median(later_s):.2f} s", f"{max(later_s):.2f} s"]
                rows.append([visitor, stream, f"{len(skipping)} / {len(full)}", *delays])
    named = f"Named of {VISITS}: skipping / decoding all"
    return table(["Visitor", "Bit rate, key frames every", named, "Later by: median", "At most"], rows)


SECTIONS = {"stream-delay": report}
