"""Who is authenticated: live heads, real prints, and simulated photos and screens."""

import itertools
from collections.abc import Iterable, Iterator
from functools import partial
from statistics import median

from doorface.cameras.video_file import VideoFile
from measure import scenes
from measure.attacks import STILLS, VIDEOS
from measure.study import Study
from measure.tables import table
from measure.trials import (
    TURNING,
    TURNING_S,
    Outcome,
    Showing,
    Trial,
    empty_doorway,
    outcomes,
    person_in,
    rooms,
    staged,
    turning_videos,
    videos,
)
from measure.walkers import walkers

HEADER = ["Shown to the camera", "Visits", "`recognized`", "`authenticated`", "Median delay"]


def live(study: Study, visit_set: str, pattern: str, budget: float | None = None) -> Iterator[Showing]:
    for video in videos(study, pattern):
        clip, household = VideoFile(video), study.residents("learned", visit_set)
        yield Showing(household, (frame.image for frame in clip.frames()), clip.fps, budget=budget)


def pasted(study: Study, change: scenes.Change, is_wall_plain: bool = False) -> Iterator[Showing]:
    """Each turning head in three scenes, or else in the doorway, with the change just before it arrives."""
    scenery = rooms(study)
    for visit_set, video in turning_videos(study):
        layers = [layer for layer, _ in person_in(study, video)]
        for scene in [empty_doorway(study)] if is_wall_plain else itertools.islice(scenery, 3):
            yield staged(study.residents("learned", visit_set), scene, layers, TURNING_S, change)


LIVE: dict[str, Trial] = {
    "3 s `nrc` visits, unprompted": lambda study: live(study, "nrc", "nrc/probe/*/*.mp4"),
    "`nrc/whole`": lambda study: live(study, *TURNING[0]),
    "`nrc/whole`, budget 25": lambda study: live(study, *TURNING[0], budget=25),
    "`head-turns`": lambda study: live(study, *TURNING[1]),
    "`head-turns`, budget 25": lambda study: live(study, *TURNING[1], budget=25),
    "`nuaa` visits, holding still": lambda study: live(study, "nuaa", "nuaa/probe/*/*.mp4"),
}
PASTED: dict[str, Trial] = {
    **{name: partial(pasted, change=change) for name, change in scenes.CHANGES.items()},
    "Leaves' shadows, on the doorway's plain wall": partial(pasted, change=scenes.leaf_shadows, is_wall_plain=True),
}


def row(name: str, seen: Iterable[Outcome]) -> list[object]:
    seen = list(seen)
    delays = [each.authenticated_s for each in seen if each.authenticated_s is not None]
    recognized = sum(each.recognized for each in seen)
    return [name, len(seen), recognized, len(delays), f"{median(delays):.1f} s" if delays else ""]


def report(trials: dict[str, Trial], study: Study) -> str:
    return table(HEADER, [row(name, outcomes(study, trial(study))) for name, trial in trials.items()])


def walkers_report(study: Study) -> str:
    rows = [row(f"Enrolled from {photos}", walkers(study, photos)) for photos in (1, 3, 5)]
    rows += [row(f"From {photos}, at 15 frames a second", walkers(study, photos, False)) for photos in (1, 3, 5)]
    return table(["Walkers", *HEADER[1:]], rows)


SECTIONS = {"liveness-walkers": walkers_report} | {
    f"liveness-{name}": partial(report, trials)
    for name, trials in (("live", LIVE), ("changes", PASTED), ("stills", STILLS), ("videos", VIDEOS))
}
