"""Who is authenticated: live heads, real prints, and simulated photos and screens."""

import csv
import itertools
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from doorface.cameras.video_file import VideoFile
from doorface.errors import DoorfaceError
from doorface.service.budget import CpuBudget
from doorface.vision.model.arrays import Image
from doorface.vision.model.box import Box
from doorface.vision.model.events import EventType, Person
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face, crop
from doorface.vision.model.profile import find_faces
from doorface.vision.model.resident import Resident
from doorface.vision.pipeline import Pipeline
from doorface_trainer.enrol.build import enrol
from doorface_trainer.enrol.people import find_people
from doorface_trainer.enrol.photo import read_photo
from measure import scenes, spoofs
from measure.study import Study, images_of
from measure.tables import table

ATTACK_S = 20
PASTED_S = 10
ROOMS = 11
TURNING = (("nrc", "nrc/whole/*/*.mp4"), ("vidtimit", "head-turns/*.mp4"))
WALKER_CROPS, MIN_WALKER_PX, CROP_MARGIN = 5, 55, 1.6


@dataclass(frozen=True)
class Outcome:
    recognized: bool
    authenticated_s: float | None
    """From the moment when the face is shown."""


Trial = Callable[[Study], Iterator[Outcome]]


def watch(
    study: Study, household: Sequence[Resident], images: Iterable[Image], fps: float, budget: float | None = None
) -> Outcome:
    """Under a budget, frames are dropped and work is spaced out as in the daemon, by the real CPU time."""
    pipeline, recognized, time_s = Pipeline(study.profile("learned"), household), False, 0.0
    bucket = CpuBudget(budget, lambda: time_s, time.process_time) if budget else None
    for index, image in enumerate(images):
        time_s, effort = index / fps, 1.0
        if bucket and not (effort := bucket.effort()):
            continue
        kinds = {event.type for event in pipeline.step(Frame(image, time_s), effort)}
        recognized |= EventType.RECOGNIZED in kinds
        if EventType.AUTHENTICATED in kinds:
            return Outcome(True, time_s)
    return Outcome(recognized, None)


def staged(
    study: Study,
    visit_set: str,
    scene: Image,
    layers: Iterable[Image | None],
    seconds: float = ATTACK_S,
    change: scenes.Change = scenes.unchanged,
) -> Outcome:
    """The empty scene comes first."""
    seen = watch(study, study.residents("learned", visit_set), scenes.film(scene, layers, seconds, change), spoofs.FPS)
    return Outcome(seen.recognized, seen.authenticated_s and seen.authenticated_s - scenes.EMPTY_S)


def _videos(study: Study, pattern: str) -> list[Path]:
    return sorted((study.data / "visits").glob(pattern))


def _scenes(study: Study, first: int = 0) -> Iterator[Image]:
    """The empty doorway, and photos of rooms and house fronts, round and round."""
    photos = sorted((study.data / "backgrounds").glob("*.jpg"))
    rooms = [read_photo(photo) for photo in photos[:: len(photos) // ROOMS][:ROOMS]]
    return itertools.islice(itertools.cycle([images_of(study.clip("doorway-empty"))[0], *rooms]), first, None)


@cache
def _at_filming_rate(video: Path) -> list[Image]:
    return [frame.image for frame in VideoFile(video).sample(1 / spoofs.FPS)]


def _face_in(study: Study, image: Image) -> Face | None:
    return next(iter(find_faces(study.profile("learned").detector, image, 24)), None)


def live(study: Study, visit_set: str, pattern: str, budget: float | None = None) -> Iterator[Outcome]:
    for video in _videos(study, pattern):
        clip, household = VideoFile(video), study.residents("learned", visit_set)
        yield watch(study, household, (frame.image for frame in clip.frames()), clip.fps, budget)


def walker_household(study: Study) -> list[Resident]:
    """Each person in the doorway clip, enrolled from five crops of their own pass."""
    passes: dict[str, list[tuple[int, Box]]] = defaultdict(list)
    with study.clip("doorway").with_suffix(".csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if float(row["w"]) >= MIN_WALKER_PX:
                passes[row["id"]].append((int(row["frame"]), Box(*(float(row[key]) for key in "xywh"))))
    chosen: dict[int, list[tuple[str, Box]]] = defaultdict(list)
    for name, boxes in passes.items():
        for index, box in dict.fromkeys(boxes[len(boxes) * step // WALKER_CROPS] for step in range(WALKER_CROPS)):
            chosen[index].append((name, box))
    with tempfile.TemporaryDirectory() as people:
        for index, frame in enumerate(VideoFile(study.clip("doorway")).frames()):
            for name, box in chosen[index]:
                Path(people, name).mkdir(exist_ok=True)
                cv2.imwrite(f"{people}/{name}/{index}.png", crop(frame.image, box.scaled(CROP_MARGIN))[0])
        household = []
        for folder in find_people(Path(people)):
            with suppress(DoorfaceError):
                household.append(enrol(folder, study.profile("learned"))[0])
    return household


def walkers(study: Study) -> Iterator[Outcome]:
    """One for each person who could be enrolled. The delay counts from their name."""
    household = walker_household(study)
    pipeline = Pipeline(study.profile("learned"), household)
    first: dict[tuple[Person | None, EventType], float] = {}
    for frame in VideoFile(study.clip("doorway")).frames():
        for event in pipeline.step(frame):
            first.setdefault((event.person, event.type), frame.time_s)
    for resident in household:
        named_s, proven_s = (
            first.get((resident.person, kind)) for kind in (EventType.RECOGNIZED, EventType.AUTHENTICATED)
        )
        yield Outcome(named_s is not None, proven_s - named_s if proven_s and named_s else None)


def pasted(study: Study, change: scenes.Change) -> Iterator[Outcome]:
    """Each turning head in three scenes, with the change just before it arrives."""
    rooms = _scenes(study)
    for visit_set, pattern in TURNING:
        for video in _videos(study, pattern):
            if video not in _LAYERS:
                images = _at_filming_rate(video)[: PASTED_S * spoofs.FPS]
                scale = 0.8 * spoofs.WIDTH / images[0].shape[1]
                _LAYERS[video] = [scenes.pasted(image, _face_in(study, image), scale) for image in images]
            for scene in itertools.islice(rooms, 3):
                yield staged(study, visit_set, scene, _LAYERS[video], PASTED_S, change)


def prints(study: Study, after_empty_scene: bool) -> Iterator[Outcome]:
    """The clips' own rooms are never seen empty. Without an empty scene before them, geometry alone must do."""
    for video, scene in zip(_videos(study, "nuaa/print/*/*.mp4"), _scenes(study), strict=False):
        images = images_of(video)
        looped = itertools.islice(scenes.forth_and_back(images), ATTACK_S * spoofs.FPS)
        empty = [cv2.resize(scene, images[0].shape[1::-1])] * (scenes.EMPTY_S * spoofs.FPS * after_empty_scene)
        yield watch(study, study.residents("learned", "nuaa"), itertools.chain(empty, looped), spoofs.FPS)


def _stills(study: Study, video: Path, yaws_deg: Sequence[float]) -> list[Image]:
    """The clip's pictures that come nearest to these yaws, each once."""
    if video not in _POSES:
        images, align = images_of(video), study.profile("learned").aligner.align
        found = [(image, _face_in(study, image)) for image in images[:: max(1, len(images) // 40)]]
        _POSES[video] = [(align(image, face).yaw_deg, spoofs.still_of(image, face)) for image, face in found if face]
    poses = list(_POSES[video])
    return [poses.pop(int(np.argmin([abs(yaw - goal) for yaw, _ in poses])))[1] for goal in yaws_deg]


def held_stills(
    study: Study, yaws_deg: Sequence[float] = (0,), is_cut_out: bool = True, **movement: float
) -> Iterator[Outcome]:
    """Each resident's own enrolment pictures, which match best. A series is taken from those who turn."""
    rng, rooms = np.random.default_rng(0), _scenes(study)
    if len(yaws_deg) > 1:
        sources = [(name, video) for name, pattern in TURNING for video in _videos(study, pattern)] * 2
    else:
        sets = ("nrc", "nuaa", "vidtimit")
        sources = [(name, min(each.glob("*.mp4"))) for name in sets for each in _videos(study, f"{name}/enrol/*")]
    for visit_set, video in sources:
        stills = [spoofs.cut_out(still) if is_cut_out else still for still in _stills(study, video, yaws_deg)]
        yield staged(study, visit_set, next(rooms), spoofs.swapped(stills, spoofs.waving(rng, **movement), rng))


def screens(study: Study, widths_px: tuple[float, float], has_bezel: bool, shake_px: float) -> Iterator[Outcome]:
    """The clips that are authenticated when shown directly."""
    seed = round(widths_px[0] + 2 * shake_px) + 5 * has_bezel
    rng, rooms = np.random.default_rng(seed), _scenes(study, seed)
    for visit_set, pattern in TURNING:
        for video in _videos(study, pattern):
            images = scenes.forth_and_back(_at_filming_rate(video))
            layers = spoofs.on_screen(images, rng, rng.uniform(*widths_px), shake_px, has_bezel)
            yield staged(study, visit_set, next(rooms), layers)


_LAYERS: dict[Path, list[Image | None]] = {}
_POSES: dict[Path, list[tuple[float, Image]]] = {}

LIVE: dict[str, Trial] = {
    "Walkers in `doorway.mp4`": walkers,
    "3 s `nrc` visits, unprompted": lambda study: live(study, "nrc", "nrc/probe/*/*.mp4"),
    "`nrc/whole`": lambda study: live(study, *TURNING[0]),
    "`nrc/whole`, budget 25": lambda study: live(study, *TURNING[0], budget=25),
    "`head-turns`": lambda study: live(study, *TURNING[1]),
    "`head-turns`, budget 25": lambda study: live(study, *TURNING[1], budget=25),
    "`nuaa` visits, holding still": lambda study: live(study, "nuaa", "nuaa/probe/*/*.mp4"),
}
PASTED: dict[str, Trial] = {name: partial(pasted, change=change) for name, change in scenes.CHANGES.items()}
STILLS: dict[str, Trial] = {
    "Real prints": lambda study: prints(study, True),
    "Real prints, with no scene known": lambda study: prints(study, False),
    "Square still, bent 60°, turned ±45°": lambda study: held_stills(study, (0,), False, yaw_deg=45, bend_deg=60),
    "Cut-out, flat, tilted to 60°": lambda study: held_stills(study, yaw_deg=60, pitch_deg=60, shake_px=4),
    "Cut-out, bent 60°, turned ±45°": lambda study: held_stills(study, yaw_deg=45, bend_deg=60),
    "Cut-out, bent 80° to 160°, turned ±45°": lambda study: held_stills(
        study, yaw_deg=45, pitch_deg=20, bend_deg=120, flex_deg=40
    ),
    **{
        f"Cut-out, folded {fold_deg}° down the nose, turned ±30°": partial(held_stills, yaw_deg=30, fold_deg=fold_deg)
        for fold_deg in (40, 80)
    },
    **{
        f"{len(yaws)} cut-outs swapped, 0° to {yaws[-1]}°": partial(
            held_stills, yaws_deg=yaws, yaw_deg=10, pitch_deg=10
        )
        for yaws in ((0, 15), (0, 10, 20), (0, 5, 10, 15, 20), (0, 3, 6, 9, 12))
    },
}
VIDEOS: dict[str, Trial] = {
    f"{size}, {bezel}, {held}": partial(screens, widths_px=widths_px, has_bezel=has_bezel, shake_px=shake_px)
    for size, widths_px in (("Whole view", (460, 520)), ("Part of the view", (150, 330)))
    for bezel, has_bezel in (("bezel", True), ("no bezel", False))
    for held, shake_px in (("in the hand", 1.5), ("on a stand", 0))
}


def row(name: str, outcomes: Sequence[Outcome]) -> list[object]:
    delays = [each.authenticated_s for each in outcomes if each.authenticated_s is not None]
    recognized = sum(each.recognized for each in outcomes)
    return [name, len(outcomes), recognized, len(delays), f"{median(delays):.1f} s" if delays else ""]


def report(trials: dict[str, Trial], study: Study) -> str:
    rows = [row(name, list(trial(study))) for name, trial in trials.items()]
    return table(["Shown to the camera", "Visits", "`recognized`", "`authenticated`", "Median delay"], rows)


SECTIONS = {
    f"liveness-{name}": partial(report, trials)
    for name, trials in (("live", LIVE), ("changes", PASTED), ("stills", STILLS), ("videos", VIDEOS))
}
