"""What the skin filter and the frame skip each save, and the faces that they cost."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np

from doorface.cameras.video_file import VideoFile
from doorface.vision.gate import tiles
from doorface.vision.gate.frame_skip import FrameSkip
from doorface.vision.gate.planner import SearchPlanner
from doorface.vision.gate.skin import skin_mask, skin_tiles
from doorface.vision.model.arrays import Image
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import bounds, resize
from doorface.vision.model.profile import Profile
from doorface_trainer.enrol.photo import read_photo
from doorface_trainer.fit.labels import read_labels
from doorface_trainer.fit.photos import photos_in
from measure.study import Study
from measure.tables import table
from measure.tracking import read_boxes

# The paper keeps a window only if some share of it is skin, and does not say what share.
PAPER_SKIN_SHARE = 0.3
SEARCH_INTERVAL_S = Profile.search_interval_s
SEARCHED_SHARE = 0.9
SCENE = (640, 480)
PORTRAIT_PX = 64

Plan = Callable[[Image, float], list[Box]]


def plans() -> dict[str, Plan]:
    """Fresh ones, for one scene."""
    skip, planner = FrameSkip(), SearchPlanner()
    return {
        "Skin filter alone": lambda image, _: tiles.regions(skin_tiles(tiles.thumbnail(image)), bounds(image)),
        "Frame skip alone": lambda image, _: tiles.regions(skip.changed_tiles(tiles.thumbnail(image)), bounds(image)),
        "Both, with the sweeps": lambda image, time_s: planner.regions(Frame(image, time_s)),
    }


def is_searched(face: Box, regions: list[Box], frame: Box) -> bool:
    visible = face.intersection(frame)
    return any(visible.intersection(region).area >= SEARCHED_SHARE * visible.area for region in regions)


def _saved(regions: list[Box], frame: Box) -> float:
    return 1 - sum(region.area for region in regions) / frame.area


def _on_clip(video: Path) -> Iterator[list[str]]:
    labels = read_boxes(video) if video.with_suffix(".csv").exists() else {}
    clip, running = VideoFile(video), plans()
    saved, passed_over = defaultdict(list), defaultdict(list)
    people: defaultdict[str, set[int]] = defaultdict(set)
    for index, frame in enumerate(clip.frames()):
        if index % round(clip.fps * SEARCH_INTERVAL_S):
            continue
        for name, plan in running.items():
            regions = plan(frame.image, frame.time_s)
            saved[name].append(_saved(regions, bounds(frame.image)))
            for person, face in labels.get(index, {}).items():
                passed_over[name].append(not is_searched(face, regions, bounds(frame.image)))
                people[name] |= set() if passed_over[name][-1] else {person}
    everyone = {person for faces in labels.values() for person in faces}
    for name in running:
        cost = (
            [f"{fmean(passed_over[name]):.1%}", f"{len(everyone - people[name])} of {len(everyone)}"]
            if labels
            else ["", ""]
        )
        yield [video.stem, name, f"{fmean(saved[name]):.0%}", *cost]


def _on_portraits(study: Study) -> Iterator[list[str]]:
    """Each portrait appears in a room, and stays for two searches."""
    rng = np.random.default_rng(0)
    rooms = [cv2.resize(read_photo(photo), SCENE) for photo in photos_in(study.data / "backgrounds")]
    outcomes = defaultdict(list)
    for row in read_labels(study.data / "fairface", ["file", "group"]):
        portrait, room = read_photo(row.photo), rooms[rng.integers(len(rooms))]
        x, y = rng.integers(0, np.array(SCENE) - PORTRAIT_PX).tolist()
        scene, face = room.copy(), Box(x, y, PORTRAIT_PX, PORTRAIT_PX).scaled(0.8)
        scene[y : y + PORTRAIT_PX, x : x + PORTRAIT_PX] = resize(portrait, PORTRAIT_PX, PORTRAIT_PX)
        outcome: list[float] = [skin_mask(portrait)[13:-13, 13:-13].mean() < PAPER_SKIN_SHARE]
        for plan in plans().values():
            plan(room, 0)
            searches = [plan(scene, step * SEARCH_INTERVAL_S) for step in (1, 2)]
            outcome += [fmean(_saved(regions, bounds(scene)) for regions in searches)]
            outcome += [not any(is_searched(face, regions, bounds(scene)) for regions in searches)]
        outcomes[row.text("group")].append(outcome)
    for group, results in sorted(outcomes.items()):
        paper, *rest = np.mean(results, axis=0)
        yield [
            group,
            f"{paper:.1%}",
            *(f"{saved:.0%} / {lost:.1%}" for saved, lost in zip(rest[::2], rest[1::2], strict=True)),
        ]


def report(study: Study) -> str:
    header = ["Clip", "Shortcut", "Area not searched", "Faces passed over in a search", "People never searched"]
    clips = table(header, [row for name in ("doorway", "doorway-empty") for row in _on_clip(study.clip(name))])
    header = ["FairFace group", "Faces under 30% skin", *(f"{name}: saved / lost" for name in plans())]
    return f"{clips}\n\n{table(header, _on_portraits(study))}"


SECTIONS = {"shortcuts": report}
