"""What the loop costs on this machine, stage by stage."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from doorface.bundle.archive import read_bundle
from doorface.bundle.self_test import tested_profile
from doorface.cameras.settings import CameraSettings
from doorface.cameras.video_file import VideoFile
from doorface.playback.replay import Observer
from doorface.vision.model.events import Event
from doorface.vision.model.frame import Frame
from doorface.vision.model.profile import Profile
from doorface.vision.model.resident import Resident
from doorface.vision.pipeline import Pipeline

T = TypeVar("T")
DECODING, OTHER = "decoding", "frame skip, skin filter, tracking and verdicts"
_STAGES = {"scan": "scans", "glance": "glances", "confirm": "close looks", "align": "alignment", "extract": "features"}


@dataclass
class Costs:
    cpu_s: dict[str, float] = field(default_factory=dict)
    calls: Counter[str] = field(default_factory=Counter)
    events: list[Event] = field(default_factory=list)
    video_s: float = 0.0

    def timed(self, stage: str, work: Callable[..., T], *arguments: object) -> T:
        started_s = time.process_time()
        result = work(*arguments)
        self.cpu_s[stage] = self.cpu_s.get(stage, 0.0) + time.process_time() - started_s
        self.calls[stage] += 1
        return result

    @property
    def loop_s(self) -> float:
        return sum(self.cpu_s.values()) - self.cpu_s[DECODING]


class _Timed:
    """Wraps one part of a profile, and times its stages."""

    def __init__(self, part: object, costs: Costs) -> None:
        for method, stage in _STAGES.items():
            if hasattr(part, method):
                setattr(self, method, partial(costs.timed, stage, getattr(part, method)))


def measure_costs(
    profile: Profile, residents: Sequence[Resident], frames: Iterator[Frame], observe: Observer | None = None
) -> Costs:
    costs = Costs()
    parts: dict[str, Any] = {
        name: _Timed(getattr(profile, name), costs) for name in ("detector", "aligner", "extractor")
    }
    pipeline = Pipeline(replace(profile, **parts), residents)
    for index, frame in enumerate(iter(lambda: costs.timed(DECODING, next, frames, None), None)):
        costs.events += costs.timed(OTHER, pipeline.step, frame)
        if observe:
            observe(index, frame, pipeline.tracks)
        costs.video_s = frame.time_s
    costs.events += pipeline.end_scene()
    costs.cpu_s[OTHER] -= sum(costs.cpu_s.get(stage, 0) for stage in _STAGES.values())
    return costs


def benchmark(bundle_file: Path, video_file: Path) -> Iterator[str]:
    """Lines for a person to read."""
    video, bundle = VideoFile(video_file), read_bundle(bundle_file)
    costs = measure_costs(tested_profile(bundle), bundle.residents, video.thinned(CameraSettings.max_fps))
    length_s = costs.video_s + 1 / video.fps
    for stage, cpu_s in sorted(costs.cpu_s.items(), key=lambda item: -item[1]):
        yield f"{cpu_s:7.2f} s {1000 * cpu_s / costs.calls[stage]:7.2f} ms x {costs.calls[stage]:<6} {stage}"
    yield f"Of one core: the loop {costs.loop_s / length_s:.0%}, decoding {costs.cpu_s[DECODING] / length_s:.0%}."
    with suppress(OSError):  # Only Linux has it.
        for peak_kb in re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text()):
            yield f"Peak memory: {int(peak_kb) / 1024:.0f} MB."
    kinds = Counter(
        f"{event.type.value} {event.person.name}" if event.person else event.type.value for event in costs.events
    )
    yield f"Events: {', '.join(f'{count} {kind}' for kind, count in kinds.items()) or 'none'}."
