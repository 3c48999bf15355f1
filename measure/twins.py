"""MUCT's identical twins: both enrolled, one removed from the door, and one never enrolled."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from doorface.vision.look_alikes import look_alike_margins, min_score
from doorface.vision.model.resident import Resident
from doorface.vision.profiles import LEARNED_THRESHOLDS
from doorface_trainer.evaluate.results import Result
from measure.photo_visits import from_photos, photo_visit
from measure.study import Study
from measure.tables import table
from measure.visits import misnamed, named

TWINS = ("247", "248")
LIGHTS = "tuv"

Household = Callable[[Resident, Resident], Sequence[Resident]]
"""Who is on the door, given one twin and her sister."""


def both(twin: Resident, sister: Resident) -> list[Resident]:
    return [twin, sister]


def sister_removed(twin: Resident, sister: Resident) -> list[Resident]:
    margin = look_alike_margins([sister, twin], LEARNED_THRESHOLDS)[sister.person.id].get(twin.person.id)
    return [replace(twin, min_score=min_score(margin, LEARNED_THRESHOLDS)) if margin else twin]


def sister_never_enrolled(twin: Resident, _sister: Resident) -> list[Resident]:
    return [twin]


def twin_visits(study: Study, household: Household, lights: str = LIGHTS) -> tuple[list[Result], list[Result]]:
    """A twin's visits and her sister's. Each is enrolled from one light's five photos, and visits under the others."""
    profile, folder = study.profile("learned"), study.data / "muct"
    own: list[Result] = []
    sisters: list[Result] = []
    for light in lights:
        first, second = (from_photos(twin, sorted(folder.glob(f"i{twin}{light}*")), profile) for twin in TWINS)
        assert first and second
        for pair in ((first, second), (second, first)):
            for results, visitor in zip((own, sisters), pair, strict=True):
                name = visitor.person.name
                photos = sorted(folder.glob(f"i{name}[!{light}]*"))
                results += [photo_visit(profile, household(*pair), photo, name) for photo in photos]
    return own, sisters


def report(study: Study) -> str:
    cases = {"Enrolled too": both, "Removed": sister_removed, "Never enrolled": sister_never_enrolled}
    rows = []
    for title, household in cases.items():
        own, sisters = twin_visits(study, household)
        rows.append([title, named(own), misnamed(sisters)])
    return table(["Her sister is", "A twin is named", "Her sister gets her name"], rows)


SECTIONS = {"twins": report}
