"""Counts wrong names over millions of pairs, by giving each photo's features to the door's own matcher and verdict.

A replay costs too much for so many. The pairs that come nearest to a wrong name are replayed as a check.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from doorface.vision.decide.match import Match
from doorface.vision.decide.verdict import Verdict
from doorface.vision.model.arrays import Floats
from doorface.vision.model.profile import Profile
from doorface.vision.model.resident import Resident
from doorface.vision.recognize.gallery import Gallery
from doorface_trainer.enrol.extraction import extract
from doorface_trainer.evaluate.rates import Rate
from doorface_trainer.fit.common import progress
from measure.families import family_of
from measure.photo_visits import ENROLLED_PHOTOS, FPS, VIEWS, from_photos, photo_visit, photos_by_person
from measure.study import Study
from measure.tables import table

HOUSEHOLD = 5
REPLAYS = 150
# LFW's faces fill half of each photo.
LFW_PORTRAIT_PX = 168
# Photos that show a resident under another name, with that resident. Model-labelled, from the highest scores.
MISLABELLED = {
    "Joseph_Blatter_0001": "Sepp_Blatter",
    "Joseph_Blatter_0002": "Sepp_Blatter",
    "Recep_Tayyip_Erdogan_0004": "Abdullah_Gul",
}


@dataclass(frozen=True, eq=False)
class Pairs:
    """Every photo of a set against everyone who has a photo left after enrolment. Arrays are (photos, residents)."""

    profile: Profile
    residents: list[Resident]
    photos: list[Path]
    people: list[str]
    """Whom each photo shows."""
    scores: Floats
    """-1 for a photo without a readable face."""
    is_same: Floats
    is_later: Floats
    """(photos, 1): whether the photo was left over from enrolment."""

    def is_named(self, photo: int, household: Sequence[int]) -> bool:
        """Whether a visit in which every view has this photo's scores gets a name."""
        scores = self.scores[photo, household]
        if scores.max() <= self.profile.thresholds.match_score:
            return False
        verdict = Verdict(1, [self.residents[index] for index in household], self.profile.thresholds, 0)
        for view in range(VIEWS):
            verdict.weigh(Match(np.ones(1), scores), view / FPS)
            verdict.announce(view / FPS)
        return verdict.was_named

    def rate_alone(self, which: Floats) -> Rate:
        """Of the marked pairs, each with a household of one."""
        near = np.argwhere(which & (self.scores > self.profile.thresholds.match_score))
        return Rate(sum(self.is_named(photo, [resident]) for photo, resident in near), int(which.sum()))


def score_pairs(study: Study, folder: str) -> Pairs:
    profile, people = study.profile("learned"), photos_by_person(study.data / folder)
    enough = {name: photos for name, photos in people.items() if len(photos) > ENROLLED_PHOTOS}
    enrolled = (from_photos(name, enough[name][:ENROLLED_PHOTOS], profile) for name in progress(enough, "Enrolling"))
    residents = list(filter(None, enrolled))
    gallery = Gallery([each.manifold for each in residents], profile.thresholds.calibration)
    names, places, photos = zip(
        *((name, place, photo) for name in people for place, photo in enumerate(people[name])), strict=True
    )
    scores = np.full((len(photos), len(residents)), -1.0)
    for row, photo in enumerate(progress(photos, "Scoring")):
        if faces := extract(photo, profile, profile.thresholds.readable).appearances:
            scores[row] = gallery.score(max(faces, key=lambda face: face.prominence).features, gallery.prior, 0)[0]
    is_same = np.c_[list(names)] == [each.person.name for each in residents]
    return Pairs(profile, residents, list(photos), list(names), scores, is_same, np.c_[list(places)] >= ENROLLED_PHOTOS)


def lfw_report(study: Study) -> str:
    pairs = score_pairs(study, "lfw")
    order = random.Random(0).sample(range(len(pairs.residents)), len(pairs.residents))
    households = np.reshape(order[: len(order) // HOUSEHOLD * HOUSEHOLD], (-1, HOUSEHOLD))
    shown = np.c_[[MISLABELLED.get(photo.stem, "") for photo in pairs.photos]]
    is_at_home = pairs.is_same | (shown == [each.person.name for each in pairs.residents])
    # Visits, as rows of a photo and a household.
    own = np.argwhere((pairs.is_same & pairs.is_later)[:, households].any(axis=2))
    strangers = np.argwhere(~is_at_home[:, households].any(axis=2) & (pairs.scores > -1)[:, :1])
    best = pairs.scores[:, households].max(axis=2)[tuple(strangers.T)]

    def counted(visits: Floats) -> int:
        return sum(pairs.is_named(photo, households[home]) for photo, home in visits)

    def replayed(visits: Floats) -> int:
        results = (
            photo_visit(
                pairs.profile,
                [pairs.residents[index] for index in households[home]],
                pairs.photos[photo],
                portrait_px=LFW_PORTRAIT_PX,
            )
            for photo, home in visits
        )
        return sum(bool(result.names) for result in results)

    some_own, nearest = own[:: len(own) // REPLAYS][:REPLAYS], strangers[np.argsort(-best)[:REPLAYS]]
    wrong = counted(strangers[best > pairs.profile.thresholds.match_score])
    rows = [
        ["Residents' later photos", Rate(counted(own), len(own)), "-"],
        [f"{REPLAYS} of those", counted(some_own), replayed(some_own)],
        ["Strangers", Rate(wrong, len(strangers)), "-"],
        [f"The {REPLAYS} of those with the highest scores", counted(nearest), replayed(nearest)],
    ]
    return (
        f"{table(['Visits', 'Named, by the count', 'Named, in a replay'], rows)}\n\n"
        f"{len(households)} households, and {HOUSEHOLD * len(strangers):,} pairs of a stranger's photo and a resident."
    )


def family_pairs_report(study: Study) -> str:
    pairs = score_pairs(study, "families")
    is_kin = np.c_[list(map(family_of, pairs.people))] == [family_of(each.person.name) for each in pairs.residents]
    kinds = {
        "The resident, later": pairs.is_same & pairs.is_later,
        "A relative": is_kin & ~pairs.is_same,
        "Another family": ~is_kin,
    }
    return table(["The photo shows", "Named"], [[kind, pairs.rate_alone(which)] for kind, which in kinds.items()])


SECTIONS = {"lfw": lfw_report, "family-pairs": family_pairs_report}
