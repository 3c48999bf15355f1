"""The family protocol and the children's protocol: everyday photos, with relatives and other children as visitors."""

import itertools
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from doorface.vision.model.resident import Resident
from doorface_trainer.evaluate.results import Result
from measure.photo_visits import ENROLLED_PHOTOS, from_photos, photo_visit, photos_by_person
from measure.study import Study
from measure.tables import table
from measure.visits import misnamed, named

FAMILIES, OWN_VISITS, OTHERS = 100, 2, 600
MAX_CHILD_AGE = 8


@dataclass(frozen=True)
class FamilyVisits:
    own: list[Result]
    relatives: list[Result]
    others: list[Result]


def family_of(person: str) -> str:
    return person.partition("/")[0]


def family_household(study: Study, people: dict[str, list[Path]], first: int, count: int = FAMILIES) -> list[Resident]:
    """One member from each of `count` families: the first member who has photos enough."""
    profile = study.profile("learned")
    chosen: dict[str, str] = {}
    for person, photos in people.items():
        if len(photos) >= ENROLLED_PHOTOS + OWN_VISITS:
            chosen.setdefault(family_of(person), person)
    members = list(chosen.values())[first : first + count]
    return [each for name in members if (each := from_photos(name, people[name][:ENROLLED_PHOTOS], profile))]


def family_visits(study: Study, first: int = 0, count: int = FAMILIES, others: int = OTHERS) -> FamilyVisits:
    profile, people = study.profile("learned"), photos_by_person(study.data / "families")
    household = family_household(study, people, first, count)
    names = [each.person.name for each in household]
    families = set(map(family_of, names))
    outside = [(name, photo) for name in people if family_of(name) not in families for photo in people[name]]

    def replay(visitors: Sequence[tuple[str, Path]]) -> list[Result]:
        return [photo_visit(profile, household, photo, name) for name, photo in visitors]

    return FamilyVisits(
        replay([(name, photo) for name in names for photo in people[name][ENROLLED_PHOTOS:][:OWN_VISITS]]),
        replay([(name, people[name][0]) for name in people if family_of(name) in families and name not in names]),
        replay(random.Random(0).sample(outside, others)),
    )


def families_report(study: Study) -> str:
    groups = {"First 100": family_visits(study), "Next 100": family_visits(study, FAMILIES)}
    rows = [
        [title, named(each.own), misnamed(each.own), misnamed(each.relatives), misnamed(each.others)]
        for title, each in groups.items()
    ]
    header = ["Families", "Residents' visits named", "Residents misnamed", "Relatives named", "Others named"]
    return table(header, rows)


def childrens_visits(study: Study) -> tuple[list[Result], list[Result]]:
    """The residents' visits, and the other children's. A resident's oldest photo is the one that visits."""
    profile = study.profile("learned")
    children = {
        name: young
        for name, photos in photos_by_person(study.data / "ages").items()
        if len(young := [photo for photo in photos if int(photo.stem[:2]) <= MAX_CHILD_AGE]) > ENROLLED_PHOTOS
    }
    own, others = [], []
    for half in (0, 1):
        names = list(itertools.islice(children, half, None, 2))
        enrolled = (from_photos(name, children[name][-ENROLLED_PHOTOS - 1 : -1], profile) for name in names)
        household = list(filter(None, enrolled))
        own += [photo_visit(profile, household, children[name][-1], name) for name in names]
        others += [
            photo_visit(profile, household, photo) for name in children if name not in names for photo in children[name]
        ]
    return own, others


def children_report(study: Study) -> str:
    own, others = childrens_visits(study)
    header = ["Residents' visits named", "Residents misnamed", "Other children named"]
    return table(header, [[named(own), misnamed(own), misnamed(others)]])


SECTIONS = {"families": families_report, "children": children_report}
