"""What learning from visits gains as children grow, and what relatives and impostors gain from it."""

import itertools
import random
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np

from doorface.vision.model.arrays import Floats
from doorface.vision.model.manifold import unit
from doorface.vision.model.profile import Profile
from doorface.vision.model.resident import Resident
from doorface.vision.recognize.gallery import Gallery
from doorface_trainer.enrol.extraction import extract
from doorface_trainer.enrol.learning import VOUCHES_AFTER, Learner, Picture, Rivals
from doorface_trainer.evaluate.rates import Rate
from doorface_trainer.evaluate.results import Result
from measure.albums import albums_of
from measure.families import FAMILIES, OTHERS, OWN_VISITS, family_household, family_of
from measure.photo_visits import ENROLLED_PHOTOS, from_photos, photo_visit, photos_by_person
from measure.study import Study
from measure.tables import table
from measure.visits import misnamed, named

AGES, MIN_PHOTOS = range(3, 19), 5
ROUNDS = 10
# A visit is replayed only if its photo comes this near to a match. The rest are far from any name.
REPLAYED_WITHIN = 0.12
START, DAY, YEAR = datetime(2000, 1, 1, tzinfo=timezone.utc), timedelta(days=1), timedelta(days=365)


@dataclass
class Door:
    """A household that learns as a site does. Every visit that is named counts as authenticated."""

    profile: Profile
    anchors: Sequence[Resident]
    pictures: dict[str, list[Picture]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.faces = {each.person.id: each for each in self.anchors}

    @property
    def residents(self) -> list[Resident]:
        return list(self.faces.values())

    def visit(self, photo: Path, visitor: str, now: datetime) -> Result:
        """Replays the photo, and learns from the door's own picture of the visit."""
        result = photo_visit(self.profile, self.residents, photo, visitor)
        for track, key in {event.track: event.person.id for _, event in result.played.events if event.person}.items():
            with tempfile.TemporaryDirectory() as folder:
                (sighting := Path(folder, "sighting.jpg")).write_bytes(result.played.portraits.get(track, b""))
                face = extract(sighting, self.profile).main_face
            if face:
                self.learn(key, face.features, now)
        return result

    def learn(self, key: str, features: Floats, now: datetime) -> None:
        anchor, thresholds = next(each for each in self.anchors if each.person.id == key), self.profile.thresholds
        learner = Learner(anchor, Rivals(self.residents, [], thresholds), thresholds)
        name = str(hash(features.tobytes()))
        self.pictures[key] = learner.learn(self.pictures.get(key, []), {name: features}, now)
        self.faces[key] = learner.face(self.pictures[key])

    def scores(self, faces: Sequence[Floats | None]) -> Floats:
        """Each face's best score, or -1 for None."""
        gallery = Gallery([each.manifold for each in self.residents], self.profile.thresholds.calibration)
        return np.array([-1 if face is None else gallery.score(face, gallery.prior, 0)[0].max() for face in faces])

    def near(self, faces: Sequence[Floats | None]) -> list[bool]:
        """Whether each face's visit needs a replay. A photo without a face to score always does."""
        scores = self.scores(faces)
        return list((scores > self.profile.thresholds.match_score - REPLAYED_WITHIN) | (scores == -1))


def _age(photo: Path) -> int:
    return int(photo.stem[:2])


def _rate(cases: Sequence[bool]) -> Rate:
    return Rate(int(sum(cases)), len(cases))


def growing(study: Study) -> str:
    """The growing protocol. Each person is a household of one, and the strangers visit the face as it ends up."""
    albums, people = albums_of(study, "learned"), photos_by_person(study.data / "ages")
    profile, match = albums.profile, albums.profile.thresholds.match_score
    rows: dict[str, list[list[bool]]] = {title: [[], [], [], []] for title in ("Without learning", "With learning")}
    for name, photos in people.items():
        young = [photo for photo in photos if _age(photo) in AGES]
        if len(young) < MIN_PHOTOS or not (anchor := from_photos(name, young[:ENROLLED_PHOTOS], profile)):
            continue
        others = [
            photo for other in people if other != name for photo in people[other] if albums.face(photo) is not None
        ]
        strangers = list(map(albums.face, others))
        for learns, (matched, wrongly_matched, replayed, wrongly_named) in enumerate(rows.values()):
            by_photo, by_replay = Door(profile, [anchor]), Door(profile, [anchor])
            for photo in young[ENROLLED_PHOTOS:]:
                face, now = albums.face(photo), START + _age(photo) * YEAR
                matched.append(by_photo.scores([face])[0] > match)
                if learns and face is not None and matched[-1]:
                    by_photo.learn(name, face, now)
                result = by_replay.visit(photo, name, now) if learns else photo_visit(profile, [anchor], photo, name)
                replayed.append(result.is_named)
            wrongly_matched += list(by_photo.scores(strangers) > match)
            wrongly_named += [
                is_near and bool(photo_visit(profile, by_replay.residents, photo).names)
                for photo, is_near in zip(others, by_replay.near(strangers), strict=True)
            ]
    header = ["Later photos named, by their score", "Wrong pairs", "Named, in a whole replay", "Wrong pairs, replayed"]
    return table(["", *header], [[title, *map(_rate, cases)] for title, cases in rows.items()])


def poisoning(study: Study) -> str:
    """The family protocol, before and after each relative visits on ten days, with each of their photos in turn."""
    rows = [row for first in (0, FAMILIES) for row in _poisoned(study, first)]
    return table(
        ["Families", "", "Residents' visits named", "Relatives named", "Others named", "Pictures learned"], rows
    )


def _poisoned(study: Study, first: int) -> list[list[object]]:
    albums, people = albums_of(study, "learned"), photos_by_person(study.data / "families")
    door = Door(albums.profile, family_household(study, people, first))
    names = list(door.faces)
    families = set(map(family_of, names))
    relatives = [name for name in people if family_of(name) in families and name not in names]
    outside = [(name, photo) for name in people if family_of(name) not in families for photo in people[name]]
    visitors = [[(name, people[name][0]) for name in relatives], random.Random(0).sample(outside, OTHERS)]

    def row(title: str) -> list[object]:
        own = [(name, photo) for name in names for photo in people[name][ENROLLED_PHOTOS:][:OWN_VISITS]]
        wrong = [Rate(misnamed(replay(_near(group))).count, len(group)) for group in visitors]
        learned = sum(map(len, door.pictures.values()))
        return [f"{first + 1} to {first + FAMILIES}", title, named(replay(own)), *wrong, learned]

    def _near(group: Sequence[tuple[str, Path]]) -> list[tuple[str, Path]]:
        near = door.near([albums.face(photo) for _, photo in group])
        return [each for each, is_near in zip(group, near, strict=True) if is_near]

    def replay(group: Sequence[tuple[str, Path]]) -> list[Result]:
        return [photo_visit(albums.profile, door.residents, photo, name) for name, photo in group]

    before = row("Before")
    for day in range(ROUNDS):
        visits = [(name, people[name][day % len(people[name])]) for name in relatives]
        for name, photo in _near([each for each in visits if albums.face(each[1]) is not None]):
            door.visit(photo, name, START + day * DAY)
    return [before, row("After")]


def poisoning_alone(study: Study) -> str:
    """As `poisoning`, but each resident is a household of one, where no rival's lead stops a picture.

    The resident's own later photos teach first. Every photo of each relative then visits, and is counted.
    """
    albums, people = albums_of(study, "learned"), photos_by_person(study.data / "families")
    rows: dict[str, list[list[bool]]] = {"Before": [[], [], []], "After": [[], [], []]}
    everyone = [photo for photos in people.values() for photo in photos]
    others = [photo for photo in random.Random(0).sample(everyone, OTHERS) if albums.face(photo) is not None]

    def are_named(door: Door, photos: Sequence[Path]) -> list[bool]:
        pairs = zip(photos, door.near(list(map(albums.face, photos))), strict=True)
        return [near and bool(photo_visit(albums.profile, door.residents, photo).names) for photo, near in pairs]

    for anchor in family_household(study, people, 0, 2 * FAMILIES):
        door, name = Door(albums.profile, [anchor]), anchor.person.name
        kin = [people[each] for each in people if family_of(each) == family_of(name) and each != name]
        photos = [photo for album in kin for photo in album if albums.face(photo) is not None]
        unrelated = [photo for photo in others if photo.parent.parent.name != family_of(name)]
        for title, (first_photos, all_photos, strangers) in rows.items():
            if title == "After":
                for photo in people[name][ENROLLED_PHOTOS:]:
                    door.visit(photo, name, START)
                for day, album in itertools.product(range(ROUNDS), kin):
                    if (photo := album[day % len(album)]) in photos and door.near([albums.face(photo)])[0]:
                        door.visit(photo, "", START + day * DAY)
            found = dict(zip(photos, are_named(door, photos), strict=True))
            first_photos += [found.get(album[0], False) for album in kin]
            all_photos += found.values()
            strangers += are_named(door, unrelated)
    header = ["", "Relatives named, by their first photo", "All their photos", "Others named"]
    return table(header, [[title, *map(_rate, cases)] for title, cases in rows.items()])


def blends(study: Study) -> str:
    """An impostor who can fool the liveness check shows blends of a resident's face and his own, as features.

    Each blend has as much of him as will still be named. He uses one photo in each week, and a third afterwards.
    """
    albums, people = albums_of(study, "learned"), photos_by_person(study.data / "families")
    residents, thresholds = family_household(study, people, 0), albums.profile.thresholds
    # The least score at which a run of equal views adds up to a name.
    needed = thresholds.match_score + thresholds.decisive_lead / 3
    families = {family_of(each.person.name) for each in residents}
    impostors = (
        faces
        for name in people
        if family_of(name) not in families
        and len(faces := [face for face in map(albums.face, people[name][:3]) if face is not None]) == 3
    )
    spans = {"Never": 0, "Every day for a week": 7, "For a week, and again three months later": 14}
    results: dict[str, list[bool]] = {title: [] for title in spans}
    for resident, (*shown, later) in zip(residents, impostors, strict=False):
        door = Door(albums.profile, [resident])
        for day in range(max(spans.values()) + 1):
            for title in (title for title, days in spans.items() if days == day):
                results[title].append(door.scores([later])[0] > needed)
            now = START + day * DAY + day // 7 * VOUCHES_AFTER
            mixes = unit(np.linspace(shown[day // 7 % 2], unit(resident.manifold.means[0]), 50))
            door.learn(resident.person.id, mixes[np.argmax(door.scores(list(mixes)) > needed)], now)
    return table(
        ["He fools the door", "His own face is then named"], [[title, _rate(each)] for title, each in results.items()]
    )


SECTIONS = {"growing": growing, "poisoning": poisoning, "poisoning-alone": poisoning_alone, "blends": blends}
