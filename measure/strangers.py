"""How often a stranger is named, over a whole visit and against a whole household."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from doorface.errors import DoorfaceError
from doorface.vision.model.arrays import Image
from doorface.vision.model.events import Event, EventType, Person
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import rescale
from doorface.vision.model.profile import Profile
from doorface.vision.model.resident import Resident
from doorface.vision.pipeline import Pipeline
from doorface_trainer.enrol.build import enrol
from doorface_trainer.enrol.people import PersonFolder
from doorface_trainer.fit.common import is_held_out
from doorface_trainer.fit.labels import Row, read_labels
from doorface_trainer.photo import read_photo
from doorface_trainer.rates import Rate
from measure.study import Study, images_of
from measure.tables import table
from measure.visits import SETS

HOUSEHOLD = 15
FPS, VISIT_S = 10, 2
SCENE = (256, 192)
PORTRAIT_PX = 128
AGES = {
    "0-2": "0-9",
    "3-9": "0-9",
    "10-19": "10-19",
    "20-29": "20-39",
    "30-39": "20-39",
    "40-49": "40-59",
    "50-59": "40-59",
}
PEER_HOUSEHOLDS = 4
LINGER_S = 180
TWINS = ("247", "248")


@dataclass(frozen=True)
class Visitor:
    row: Row
    named: bool
    unknown: bool


def walk_up(photo: Path) -> Iterator[Image]:
    """The portrait drifts across a plain wall, sways and comes a little nearer."""
    portrait = read_photo(photo)
    portrait = rescale(portrait, PORTRAIT_PX / min(portrait.shape[:2]))
    middle = np.array(portrait.shape[1::-1]) / 2
    for progress in np.linspace(-1, 1, FPS * VISIT_S):
        matrix = cv2.getRotationMatrix2D(middle.tolist(), 4 * progress, 1 + 0.1 * progress)
        matrix[:, 2] += np.array(SCENE) / 2 - middle + [20 * progress, 0]
        yield cv2.warpAffine(portrait, matrix, SCENE, borderValue=(110, 110, 110))


def events_of(
    profile: Profile, household: Sequence[Resident], images: Iterable[Image], fps: float = FPS
) -> list[Event]:
    pipeline = Pipeline(profile, household)
    events = [event for index, image in enumerate(images) for event in pipeline.step(Frame(image, index / fps))]
    return events + pipeline.end_scene()


def _visitor(profile: Profile, household: Sequence[Resident], row: Row) -> Visitor:
    events = events_of(profile, household, walk_up(row.photo))
    return Visitor(row, any(each.person for each in events), any(each.type is EventType.UNKNOWN for each in events))


def _age(row: Row) -> str:
    return AGES.get(row.text("age"), "60 and over")


def _portraits(study: Study) -> list[Row]:
    return read_labels(study.data / "fairface", ["file", "age", "group"])


def _from_photos(name: str, photos: list[Path], profile: Profile) -> Resident:
    return enrol(PersonFolder(Person(name, name), photos[0].parent, photos), profile)[0]


def fairface_visitors(study: Study, profile_name: str = "learned", every: int = 1) -> list[Visitor]:
    """Against five people from each set of visits. `classic` meets only those whom its detector was not fitted to."""
    household = [each for name in SETS for each in study.residents(profile_name, name)[: HOUSEHOLD // len(SETS)]]
    rows = [row for row in _portraits(study) if profile_name == "learned" or is_held_out(row.text("file"))]
    return [_visitor(study.profile(profile_name), household, row) for row in rows[::every]]


def peer_visitors(study: Study) -> Iterator[Visitor]:
    """The hard case: residents of the visitor's own age, each enrolled from one FairFace portrait."""
    profile = study.profile("learned")
    portraits = _portraits(study)
    for age in sorted({_age(row) for row in portraits}):
        rows = iter([row for row in portraits if _age(row) == age])
        enrolled: list[Resident] = []
        while len(enrolled) < HOUSEHOLD * PEER_HOUSEHOLDS:
            with suppress(DoorfaceError):  # Too turned or obscured to enrol.
                enrolled.append(_from_photos(str(len(enrolled)), [next(rows).photo], profile))
        for index, row in enumerate(rows):
            yield _visitor(profile, enrolled[index % PEER_HOUSEHOLDS :: PEER_HOUSEHOLDS], row)


def _rates(visitors: Sequence[Visitor], by_group: bool = True) -> str:
    groups = defaultdict(list)
    for each in visitors:
        for name in ("all", *([each.row.text("group"), f"aged {_age(each.row)}"] if by_group else [])):
            groups[name].append(each)
    rows = [
        [
            name,
            *(
                Rate(sum(outcomes), len(members))
                for outcomes in zip(*((each.named, each.unknown) for each in members), strict=True)
            ),
        ]
        for name, members in sorted(groups.items())
    ]
    return table(["Visitors", "Named", "`unknown`"], rows)


def report(study: Study) -> str:
    return _rates(fairface_visitors(study))


def peers_report(study: Study) -> str:
    return _rates(list(peer_visitors(study)))


def classic_report(study: Study) -> str:
    return _rates(fairface_visitors(study, "classic", every=3), by_group=False)


def lingering_report(study: Study) -> str:
    """Each `nrc` person moves their head for three minutes before a door that knows everyone else of all three sets."""
    everyone = [each for name in SETS for each in study.residents("learned", name)]
    named = []
    for folder in sorted((study.data / "visits/nrc/whole").iterdir()):
        videos = [*folder.glob("*.mp4"), *(study.data / "visits/nrc/enrol" / folder.name).glob("*.mp4")]
        images = [image for video in videos for image in images_of(video)][::2]
        looped = itertools.islice(itertools.cycle([*images, *images[::-1]]), LINGER_S * FPS)
        others = [each for each in everyone if each.person.name != folder.name]
        named.append(any(event.person for event in events_of(study.profile("learned"), others, looped)))
    rate = Rate(sum(named), len(named))
    return f"Strangers who linger for {LINGER_S} s before {len(everyone) - 1} residents: {rate} named."


def twin_visits(study: Study, both: bool) -> list[tuple[str, str | None]]:
    """Who came, and who was named. Each twin is enrolled from one light's five photos, and visits under the others."""
    profile, folder = study.profile("learned"), study.data / "muct"
    twins = [_from_photos(twin, sorted(folder.glob(f"i{twin}t*")), profile) for twin in TWINS]
    return [
        (twin, next((each.person.name for each in events_of(profile, household, walk_up(photo)) if each.person), None))
        for household in ([twins] if both else [twins[:1], twins[1:]])
        for twin in TWINS
        for photo in sorted(folder.glob(f"i{twin}[uv]*"))
        if both or household[0].person.name != twin
    ]


def twins_report(study: Study) -> str:
    rows = []
    for title, both in (("Both enrolled", True), ("Only the other enrolled", False)):
        told = Counter("none" if name is None else name == came for came, name in twin_visits(study, both))
        rows.append([title, told[True], told["none"], told[False]])
    return table(["A twin visits", "Own name", "No name", "The other's name"], rows)


SECTIONS = {
    "strangers": report,
    "peers": peers_report,
    "lingering": lingering_report,
    "twins": twins_report,
    "classic-strangers": classic_report,
}
