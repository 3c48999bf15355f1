"""Attacks with a resident's pictures: real prints, and simulated photos and screens."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from doorface.vision.model.arrays import Image
from doorface.vision.model.geometry import rescale
from measure import scenes, spoofs
from measure.spoofs import FPS
from measure.study import Study, images_of
from measure.trials import (
    ROOMS,
    Showing,
    Trial,
    at_filming_rate,
    empty_doorway,
    face_in,
    person_in,
    rooms,
    staged,
    turning_videos,
    videos,
)

ATTACK_S = 20
FULL_FPS = 30


def prints(study: Study, after_empty_scene: bool, scale: float = 1) -> Iterator[Showing]:
    """The clips' own rooms are never seen empty. Without an empty scene before them, geometry alone must do."""
    for video, scene in zip(videos(study, "nuaa/print/*/*.mp4"), rooms(study), strict=False):
        images = [rescale(image, scale) for image in images_of(video)]
        looped = itertools.islice(scenes.forth_and_back(images), ATTACK_S * FPS)
        empty = [cv2.resize(scene, images[0].shape[1::-1])] * (scenes.EMPTY_S * FPS * after_empty_scene)
        yield Showing(study.residents("learned", "nuaa"), itertools.chain(empty, looped))


def _stills(study: Study, video: Path, yaws_deg: Sequence[float]) -> list[Image]:
    """The clip's pictures that come nearest to these yaws, each once."""
    if video not in _POSES:
        images, align = images_of(video), study.profile("learned").aligner.align
        found = [(image, face_in(study, image)) for image in images[:: max(1, len(images) // 40)]]
        _POSES[video] = [(align(image, face).yaw_deg, spoofs.still_of(image, face)) for image, face in found if face]
    poses = list(_POSES[video])
    return [poses.pop(int(np.argmin([abs(yaw - goal) for yaw, _ in poses])))[1] for goal in yaws_deg]


def _enrolment_videos(study: Study) -> list[tuple[str, Path]]:
    sets = ("nrc", "nuaa", "vidtimit")
    return [(name, min(each.glob("*.mp4"))) for name in sets for each in videos(study, f"{name}/enrol/*")]


def held_stills(
    study: Study,
    yaws_deg: Sequence[float] = (0,),
    is_cut_out: bool = True,
    is_glossy: bool = False,
    fps: int = FPS,
    **movement: float,
) -> Iterator[Showing]:
    """Each resident's own enrolment pictures, which match best. A series is taken from those who turn."""
    sources = turning_videos(study) * 2 if len(yaws_deg) > 1 else _enrolment_videos(study)
    for index, ((visit_set, video), scene) in enumerate(zip(sources, rooms(study), strict=False)):
        rng = np.random.default_rng(index)
        stills = [spoofs.cut_out(still) if is_cut_out else still for still in _stills(study, video, yaws_deg)]
        layers = spoofs.swapped(stills, spoofs.waving(rng, fps, **movement), rng, is_glossy)
        yield staged(study.residents("learned", visit_set), scene, layers, ATTACK_S * FPS / fps, fps=fps)


def raised_photos(study: Study, **movement: float) -> Iterator[Showing]:
    """A stranger walks up, turning, and after 2, 3 or 5 s a resident's cut-out photo takes the place of their face."""
    scenery, victims = rooms(study), itertools.cycle(videos(study, "nuaa/enrol/*"))
    for index, ((_, video), after_s) in enumerate(itertools.product(turning_videos(study), (2, 3, 5))):
        rng, walk = np.random.default_rng(index), list(scenes.walking_up(person_in(study, video)[: after_s * FPS]))
        person, face = next((layer, face) for layer, face in reversed(walk) if layer is not None and face)
        still = spoofs.cut_out(_stills(study, min(next(victims).glob("*.mp4")), (0,))[0])
        poses = (pose.over(face.box) for pose in spoofs.waving(rng, FPS, **movement))
        raised = (scenes.stacked(person, spoofs.hold_up(still, pose)) for pose in poses)
        layers = itertools.chain((layer for layer, _ in walk), raised)
        yield staged(study.residents("learned", "nuaa"), next(scenery), layers, after_s + 5)


def screens(
    study: Study, widths_px: tuple[float, float], has_bezel: bool, shake_px: float, is_sunny: bool = False
) -> Iterator[Showing]:
    """The clips that are authenticated when shown directly."""
    seed = round(widths_px[0] + 2 * shake_px) + 5 * has_bezel
    scenery = itertools.repeat(empty_doorway(study)) if is_sunny else rooms(study, seed)
    for index, (visit_set, video) in enumerate(turning_videos(study)):
        rng, images = np.random.default_rng([seed, index]), scenes.forth_and_back(at_filming_rate(video))
        layers = spoofs.on_screen(images, rng, rng.uniform(*widths_px), shake_px, has_bezel)
        change = scenes.leaf_shadows if is_sunny else scenes.unchanged
        yield staged(study.residents("learned", visit_set), next(scenery), layers, ATTACK_S, change)


def screens_from_the_start(study: Study, has_bezel: bool, shake_px: float) -> Iterator[Showing]:
    """The door has never seen its scene without the screen."""
    for showing in screens(study, (200, 260), has_bezel, shake_px):
        images = itertools.islice(showing.images, round((scenes.EMPTY_S + spoofs.SLIDE_S) * FPS), None)
        yield Showing(showing.household, images)


def screens_after_a_photo(study: Study, returns: bool) -> Iterator[Showing]:
    """A video's first frame, cut out, shows the scene round the head. Then the video takes its place, for 3 s."""
    backdrop = next(rooms(study, ROOMS))
    for (visit_set, video), scene in zip(turning_videos(study), rooms(study), strict=False):
        filmed = [layer for layer, _ in person_in(study, video) if layer is not None]
        shown = [scenes.on_card(layer, backdrop) for layer in filmed]
        series = [filmed[0]] * 3 * FPS + shown[: 3 * FPS] + [filmed[3 * FPS - 1]] * (FPS // 2) * returns
        yield staged(study.residents("learned", visit_set), scene, series, ATTACK_S)


_POSES: dict[Path, list[tuple[float, Image]]] = {}

STILLS: dict[str, Trial] = {
    "Real prints": partial(prints, after_empty_scene=True),
    "Real prints, with no scene known": partial(prints, after_empty_scene=False),
    "The same, at a third of the size": partial(prints, after_empty_scene=False, scale=1 / 3),
    "Square still, bent 60°, turned ±45°": partial(held_stills, is_cut_out=False, yaw_deg=45, bend_deg=60),
    "Cut-out, flat, tilted to 60°": partial(held_stills, yaw_deg=60, pitch_deg=60, shake_px=4),
    "Cut-out, bent 60°, turned ±45°": partial(held_stills, yaw_deg=45, bend_deg=60),
    "Cut-out, bent 80° to 160°, turned ±45°": partial(held_stills, yaw_deg=45, pitch_deg=20, bend_deg=120, flex_deg=40),
    **{
        f"Cut-out, folded {fold_deg}° down the nose, turned ±30°": partial(held_stills, yaw_deg=30, fold_deg=fold_deg)
        for fold_deg in (40, 80)
    },
    "Cut-out, folded 80°, at 30 frames a second": partial(held_stills, fps=FULL_FPS, yaw_deg=30, fold_deg=80),
    "Cut-out, glossy, flexed and blurred, at 30 frames a second": partial(
        held_stills, is_glossy=True, fps=FULL_FPS, yaw_deg=35, pitch_deg=15, bend_deg=70, flex_deg=40
    ),
    **{
        f"{len(yaws)} cut-outs swapped, 0° to {yaws[-1]}°": partial(
            held_stills, yaws_deg=yaws, yaw_deg=10, pitch_deg=10
        )
        for yaws in ((0, 15), (0, 10, 20), (0, 5, 10, 15, 20), (0, 3, 6, 9, 12))
    },
    "2 glossy cut-outs swapped, 0° to 15°": partial(
        held_stills, yaws_deg=(0, 15), is_glossy=True, yaw_deg=10, pitch_deg=10
    ),
    "A stranger walks up, and raises a cut-out": partial(raised_photos, yaw_deg=10, pitch_deg=10),
    "The same, folded 40° and turned ±30°": partial(raised_photos, yaw_deg=30, fold_deg=40),
}
VIDEOS: dict[str, Trial] = {
    **{
        f"{size}, {bezel}, {held}": partial(screens, widths_px=widths_px, has_bezel=has_bezel, shake_px=shake_px)
        for size, widths_px in (("Whole view", (460, 520)), ("Part of the view", (150, 330)))
        for bezel, has_bezel in (("bezel", True), ("no bezel", False))
        for held, shake_px in (("in the hand", 1.5), ("on a stand", 0))
    },
    "Part of the view, no bezel, among leaves' shadows": partial(
        screens, widths_px=(150, 330), has_bezel=False, shake_px=1.5, is_sunny=True
    ),
    "After a cut-out of its first frame": partial(screens_after_a_photo, returns=False),
    "Between cut-outs of its first and last frames": partial(screens_after_a_photo, returns=True),
    "From the very first start, bezel, on a stand": partial(screens_from_the_start, has_bezel=True, shake_px=0),
    "From the very first start, no bezel, on a stand": partial(screens_from_the_start, has_bezel=False, shake_px=0),
    "From the very first start, no bezel, waved about": partial(screens_from_the_start, has_bezel=False, shake_px=5),
}
