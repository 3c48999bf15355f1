"""CPU time beside stock OpenCV's, and what each shortcut is worth."""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from doorface.cameras.video_file import VideoFile
from doorface.playback.benchmark import DECODING, OTHER, measure_costs
from doorface.vision.model.arrays import Image
from doorface.vision.model.frame import Frame
from doorface.vision.model.profile import find_faces
from doorface.vision.model.shortcuts import Shortcuts
from doorface.vision.model.view import View
from doorface.vision.network import Network
from doorface_trainer.networks.portable import portable_sface
from doorface_trainer.networks.weights import NETWORKS, published
from measure.baseline import Baseline
from measure.dim import dimmed
from measure.processes import DOORFACE, nrc_bundle, run
from measure.study import Study
from measure.tables import table
from measure.tracking import measure_clip
from measure.visits import run_protocol, tally

Change = Callable[[Image, np.random.Generator], Image]

EMPTY_SECONDS = 12
LEAF_GREEN = (60, 170, 70)
STAGES = (DECODING, "scans", "glances", "close looks", "alignment", "features", OTHER)


@contextmanager
def _stock_networks(study: Study) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "yunet.onnx").write_bytes(published(NETWORKS["yunet.onnx"], study.weights))
        sface = published(NETWORKS["sface.onnx"], study.weights)
        (folder / "sface.onnx").write_bytes(portable_sface(sface, optimised=False))
        yield folder


def doorway_report(study: Study) -> str:
    video = study.clip("doorway")
    with _stock_networks(study) as folder:
        bundle = nrc_bundle(study, folder)
        replays, stock = [], []
        # The machine's speed drifts, and ours is short, so it runs before, between and after the others.
        for rate in ("inf", 5, None):
            replays += [run(DOORFACE, "replay", "--bundle", bundle, video) for _ in range(3)]
            stock += [run(sys.executable, "-m", "measure.baseline", folder, video, rate)] if rate else []
        result = measure_clip(study, "learned", "doorway")
    ours, (every, five) = sorted(replays, key=lambda each: each.cpu_s)[len(replays) // 2], stock
    runs = [ours, every, five]
    stages = [result.costs.cpu_s, json.loads(every.output), json.loads(five.output)]
    loops_s = [sum(each.values()) - each[DECODING] for each in stages]
    rows: list[Sequence[object]] = [
        ["Whole process", *(f"{each.cpu_s:.1f} s ({each.cpu_s / ours.cpu_s:.1f}x)" for each in runs)],
        ["Without decoding and start-up", *(f"{each:.1f} s ({each / loops_s[0]:.1f}x)" for each in loops_s)],
        *([f"- {stage}", *(f"{each[stage]:.2f} s" if stage in each else "" for each in stages)] for stage in STAGES),
        ["Peak memory", *(f"{each.peak_mb:.0f} MB" for each in runs)],
        ["People reported, of 24", len(result.unknowns_by_person.keys() - {None}), "", ""],
    ]
    return table(["`doorway.mp4`", "doorface", "Stock, every frame", "Stock, 5 a second"], rows)


def _as_it_is(image: Image, _: np.random.Generator) -> Image:
    return image


def _at_night(image: Image, rng: np.random.Generator) -> Image:
    return dimmed(image, rng, grey=False)


def _with_leaves(image: Image, rng: np.random.Generator) -> Image:
    """Half of the view is a bush in the wind."""
    height, half = image.shape[0], image.shape[1] // 2
    shade = cv2.resize(rng.uniform(0.3, 1, (height // 16, half // 16)), (half, height))
    return np.hstack([(shade[..., np.newaxis] * LEAF_GREEN).astype(np.uint8), image[:, half:]])


def _empty_frames(study: Study, change: Change) -> Iterator[Frame]:
    """Played forwards and backwards, so that the first sweep does not weigh more than it would at a door."""
    clip, rng = VideoFile(study.clip("doorway-empty")), np.random.default_rng(0)
    images = [frame.image for frame in clip.frames()]
    images += images[-2:0:-1]
    for index in range(round(EMPTY_SECONDS * clip.fps)):
        yield Frame(change(images[index % len(images)], rng), index / clip.fps)


def _empty_ms(study: Study, change: Change, shortcuts: Shortcuts) -> float:
    profile = replace(study.profile("learned"), shortcuts=shortcuts)
    costs = measure_costs(profile, study.residents("learned", "nrc"), _empty_frames(study, change))
    assert not costs.events, "an empty doorway gave events"
    return 1000 * costs.loop_s / costs.calls[OTHER]


def _mean_ms(work: Callable[[], object], count: int) -> float:
    work()
    started_s = time.process_time()
    for _ in range(count):
        work()
    return 1000 * (time.process_time() - started_s) / count


def _match_ms(study: Study, residents: int, view: View) -> float:
    profile, everyone = study.profile("learned"), study.residents("learned", "nrc")
    recogniser = profile.matcher([everyone[index % len(everyone)] for index in range(residents)]).scorer()
    features, seconds = profile.extractor.extract(view), iter(range(10**6))
    return _mean_ms(lambda: recogniser.scores(view, features, next(seconds)), 500)


def parts_report(study: Study) -> str:
    rows = []
    profile = study.profile("learned")
    image = next(VideoFile(min(study.data.glob("visits/nuaa/probe/*/*.mp4"))).frames()).image
    view = profile.aligner.align(image, find_faces(profile.detector, image, 24)[0])
    with _stock_networks(study) as folder:
        baseline, stock = Baseline(folder), Network((folder / "sface.onnx").read_bytes())
    for title, change in (("Empty doorway, a frame", _as_it_is), ("The same, dim and noisy", _at_night)):
        empty = next(_empty_frames(study, change)).image
        rows.append((title, _empty_ms(study, change, Shortcuts()), _mean_ms(partial(baseline.analyse, empty), 50)))
    batch = view.pixels.transpose(2, 0, 1)[np.newaxis].astype(np.float32, order="C")
    rows.append(
        (
            "One embedding",
            _mean_ms(lambda: profile.extractor.extract(view), 100),
            _mean_ms(lambda: stock.run(batch), 100),
        )
    )
    compared = table(
        ["", "doorface", "Stock", "Ratio"],
        [[title, f"{ours:.2f} ms", f"{theirs:.1f} ms", f"{theirs / ours:.1f}x"] for title, ours, theirs in rows],
    )
    classic = [
        measure_costs(study.profile("classic"), study.residents("classic", "nrc"), VideoFile(video).frames())
        for video in sorted(study.data.glob("visits/nrc/whole/*/*.mp4"))
    ]
    shares = [sum(costs.cpu_s.values()) / costs.video_s for costs in classic]
    return (
        f"{compared}\n\nOne match: {_match_ms(study, 20, view):.2f} ms against 20 residents,"
        f" {_match_ms(study, 200, view):.2f} ms against 200.\n\n"
        f"`classic` on `nrc/whole`, with decoding: {np.mean(shares):.0%} of one core,"
        f" {max(shares):.0%} on the worst clip."
    )


def ablation_report(study: Study) -> str:
    rows = []
    for name in ("nothing", *(field.name for field in fields(Shortcuts))):
        shortcuts = Shortcuts() if name == "nothing" else Shortcuts(**{name: False})
        crowd, david = (measure_clip(study, "learned", clip, shortcuts) for clip in ("doorway", "david"))
        visits = tally(run_protocol(study, "learned", "nrc", shortcuts=shortcuts))
        rows.append(
            [
                name.replace("_", " "),
                f"{crowd.costs.loop_s:.2f} s",
                *(f"{_empty_ms(study, change, shortcuts):.2f} ms" for change in (_as_it_is, _with_leaves)),
                f"{crowd.covered:.1%} / {david.covered:.1%}",
                f"{len(crowd.unknowns_by_person.keys() - {None})} in {crowd.unknowns_by_person.total()}",
                f"{visits.named} / {visits.wrong}",
            ]
        )
    header = ["Switched off", "`doorway`", "Empty, a frame", "Leaves, a frame", "Covered: `doorway` / `david`"]
    return table([*header, "People in `unknown` events", "`nrc`: named / wrong"], rows)


SECTIONS = {"doorway-cpu": doorway_report, "parts-cpu": parts_report, "ablation": ablation_report}
