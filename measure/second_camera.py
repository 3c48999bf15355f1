"""Who is authenticated at a door with two cameras. The limits were chosen on the other half of MUCT's people."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from statistics import median

import numpy as np

from doorface.vision.liveness.second_view import SecondView
from doorface.vision.model.arrays import Image
from doorface.vision.model.events import EventType, Withheld
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face
from doorface.vision.model.profile import Profile, find_faces
from doorface.vision.model.resident import Resident
from doorface.vision.pipeline import Pipeline
from doorface_trainer.enrol.photo import read_photo
from measure import stereo_visits as made
from measure.photo_visits import from_photos
from measure.stereo_visits import Filming, Surface, fixed, moving, sway
from measure.study import Study
from measure.tables import table

Rng = np.random.Generator


@dataclass(frozen=True)
class Sitter:
    """One of MUCT's people, enrolled from the frontal photo in one light, who visits in another."""

    profile: Profile
    resident: Resident
    photos: dict[str, Path]
    """By camera."""
    strangers: dict[str, Path]
    """The same, of someone else."""

    def __getitem__(self, camera: str) -> Image:
        return read_photo(self.photos[camera])

    @cached_property
    def face(self) -> Face:
        return find_faces(self.profile.detector, self["a"], 40)[0]

    def side_view(self, rng: Rng, surface: Callable[[Rng], Surface] = made.flat) -> Callable[[Image], Image]:
        angle_deg, distance = rng.choice([-1, 1]) * rng.uniform(8, 25), rng.uniform(3, 8)
        return partial(made.from_the_side, face=self.face, surface=surface(rng), angle_deg=angle_deg, distance=distance)


def sitters(study: Study, half: int = 1) -> Iterator[Sitter]:
    """Every other person. The limits were chosen on half 0."""
    people: dict[str, dict[str, dict[str, Path]]] = defaultdict(lambda: defaultdict(dict))
    for photo in sorted((study.data / "muct").glob("*.jpg")):
        people[photo.name[1:4]][photo.name[4]][photo.name[5]] = photo
    lights, profile = [list(each.values()) for each in people.values()][half::2], study.profile("learned")
    enrolled = (from_photos("resident", [each[1]["a"]], profile) for each in lights)
    return (Sitter(profile, each, lights[at][0], lights[at - 1][0]) for at, each in enumerate(enrolled) if each)


def live(sitter: Sitter, rng: Rng, cameras: str = "ab", scale: float = 1, late_s: float = 0) -> Filming:
    path = sway(rng)
    return Filming(moving(sitter[cameras[0]], path), moving(sitter[cameras[1]], path, late_s), scale)


def still(sitter: Sitter, rng: Rng, surface: Callable[[Rng], Surface] = made.flat, is_cut_out: bool = False) -> Filming:
    path, photo = sway(rng), made.cut_out(sitter["a"], sitter.face) if is_cut_out else sitter["a"]
    return Filming(moving(photo, path), moving(sitter.side_view(rng, surface)(photo), path))


def on_a_screen(sitter: Sitter, rng: Rng, images: list[Image], each_s: float, late_s: float) -> Filming:
    path, others = sway(rng), map(sitter.side_view(rng), images)
    return Filming(moving(made.slides(images, each_s), path), moving(made.slides(others, each_s), path, late_s))


def video(sitter: Sitter, rng: Rng, is_cut_out: bool = False) -> Filming:
    """The head turns from `a` to `c` and back, at 30 frames a second. The cameras are 100 ms out of step."""
    images = made.turn_between(sitter["a"], sitter["c"], rng.choice([3, 5, 8, 16]))
    images = [made.cut_out(each, sitter.face) for each in images] if is_cut_out else images
    return on_a_screen(sitter, rng, images, 1 / 30, rng.choice([-0.1, 0.1]))


def flicker(sitter: Sitter, rng: Rng) -> Filming:
    """Each pose lasts for as long as the cameras are out of step, so that they never see the same one."""
    late_s = rng.choice([1 / 15, 0.1])
    assert sitter.face.landmarks is not None
    other = find_faces(sitter.profile.detector, sitter["b"], 40)[0].landmarks
    assert other is not None
    offset = (sitter.face.landmarks - other).mean(axis=0)
    images = [sitter["a"], moving(sitter["b"], lambda _: offset)(0)]
    return on_a_screen(sitter, rng, images, late_s, rng.choice([-1, 1]) * late_s)


def two_photos(sitter: Sitter, rng: Rng, are_still: bool = False) -> Filming:
    paths = (fixed, fixed) if are_still else (sway(rng), sway(rng))
    return Filming(moving(sitter["a"], paths[0]), moving(sitter["b"], paths[1]))


def photo_and_stranger(sitter: Sitter, rng: Rng, is_photo_first: bool = True) -> Filming:
    """Even their movements agree."""
    path = sway(rng)
    photo, stranger = moving(sitter["a"], path), moving(read_photo(sitter.strangers["b"]), path)
    return Filming(photo, stranger) if is_photo_first else Filming(stranger, photo)


Trial = Callable[[Sitter, Rng], Filming]
LIVE: dict[str, Trial] = {
    "`a` and `b`": live,
    "The same, at 70% of the size": partial(live, scale=0.7),
    "The same, at 50%": partial(live, scale=0.5),
    "The same, at 35%": partial(live, scale=0.35),
    "`a` and `b`, 100 ms out of step": partial(live, late_s=0.1),
    **{f"`{one}` and `{other}`": partial(live, cameras=one + other) for one, other in ("ba", "bc", "ac", "ad", "ae")},
}
ATTACKS: dict[str, Trial] = {
    "Flat still": still,
    "Flat still, cut out": partial(still, is_cut_out=True),
    "Video of a turn, 100 ms out of step": video,
    "The same, cut out": partial(video, is_cut_out=True),
    "Video that flickers between two poses": flicker,
    "A photo before each lens, still": partial(two_photos, are_still=True),
    "A photo before each lens, each moving on its own": two_photos,
    "The resident's photo, and a live stranger": photo_and_stranger,
    "The same, the other way round": partial(photo_and_stranger, is_photo_first=False),
    "Bent still": partial(still, surface=made.bent),
    "Still, folded down the nose": partial(still, surface=made.folded),
    "Still, folded at any slant": partial(still, surface=partial(made.folded, most_slant_deg=90)),
    "Still, folded down the nose and across it": partial(still, surface=made.folded_twice),
    "Bent still with a ridge for the nose": partial(still, surface=made.ridged),
}


@dataclass(frozen=True)
class Outcome:
    is_named: bool
    delay_s: float | None
    """From the name to `authenticated`."""
    withheld: Withheld | None = None


def watched(sitter: Sitter, filming: Filming) -> Outcome:
    second = SecondView()
    pipeline, named_s = Pipeline(sitter.profile, [sitter.resident], second=second), None
    for time_s, image, other in filming.frames():
        second.add(Frame(other, time_s))
        kinds = {event.type for event in pipeline.step(Frame(image, time_s))}
        named_s = time_s if EventType.RECOGNIZED in kinds and named_s is None else named_s
        if EventType.AUTHENTICATED in kinds:
            return Outcome(True, time_s - (named_s or 0))
    return Outcome(named_s is not None, None, next((each.withheld for each in pipeline.end_scene()), None))


def outcomes(people: list[Sitter], name: str, trial: Trial) -> Iterator[Outcome]:
    return (watched(each, trial(each, np.random.default_rng([at, *name.encode()]))) for at, each in enumerate(people))


def row(name: str, seen: list[Outcome]) -> list[object]:
    delays = [each.delay_s for each in seen if each.delay_s is not None]
    reasons = Counter(each.withheld.value for each in seen if each.withheld).most_common(1)
    counts = [len(seen), sum(each.is_named for each in seen), len(delays), sum(delay_s < 1.001 for delay_s in delays)]
    return [name, *counts, f"{median(delays):.2f} s" if delays else "", *(f"`{why}`" for why, _ in reasons)]


def report(trials: dict[str, Trial], study: Study) -> str:
    people = list(sitters(study))
    header = ["Shown", "Visits", "`recognized`", "`authenticated`", "Within 1 s", "Median delay", "Mostly withheld as"]
    return table(header, [row(name, list(outcomes(people, name, trial))) for name, trial in trials.items()])


SECTIONS = {"second-camera-live": partial(report, LIVE), "second-camera-attacks": partial(report, ATTACKS)}
