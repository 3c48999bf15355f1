"""How often a stranger is named, over a whole visit and against a whole household."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from doorface_trainer.evaluate.playback import play_images
from doorface_trainer.evaluate.rates import Rate
from doorface_trainer.evaluate.results import Result
from doorface_trainer.fit.common import is_held_out
from doorface_trainer.fit.labels import Row, read_labels
from measure.photo_visits import FPS, from_photos, photo_visit
from measure.study import Study, images_of
from measure.tables import table
from measure.visits import SETS, misnamed, reported_unknown

HOUSEHOLD = 15
AGES = {
    "0-2": "0-9",
    "3-9": "0-9",
    "10-19": "10-19",
    "20-29": "20-39",
    "30-39": "20-39",
    "40-49": "40-59",
    "50-59": "40-59",
}
LINGER_S = 180


def _age(row: Row) -> str:
    return AGES.get(row.text("age"), "60 and over")


def _portraits(study: Study) -> list[Row]:
    """Those of FairFace to which neither the calibration nor `classic`'s detector was fitted."""
    rows = read_labels(study.data / "fairface", ["file", "age", "group"])
    return [row for row in rows if is_held_out(row.text("file"))]


def fairface_visits(study: Study, profile_name: str = "learned", every: int = 1) -> list[Result]:
    """Against five people from each set of visits."""
    household = [each for name in SETS for each in study.residents(profile_name, name)[: HOUSEHOLD // len(SETS)]]
    return [photo_visit(study.profile(profile_name), household, row.photo) for row in _portraits(study)[::every]]


def peer_visits(study: Study) -> Iterator[Result]:
    """The hard case: residents of the visitor's own age, each enrolled from one FairFace portrait."""
    profile, portraits = study.profile("learned"), _portraits(study)
    for age in sorted(set(map(_age, portraits))):
        photos = (row.photo for row in portraits if _age(row) == age)
        enrolled = filter(None, (from_photos(photo.stem, [photo], profile) for photo in photos))
        household = list(itertools.islice(enrolled, HOUSEHOLD))
        yield from (photo_visit(profile, household, photo) for photo in photos)


def report(study: Study) -> str:
    rows = {row.photo: row for row in _portraits(study)}
    groups: defaultdict[str, tuple[list[Result], list[Result]]] = defaultdict(lambda: ([], []))
    for column, results in enumerate((fairface_visits(study), peer_visits(study))):
        for result in results:
            row = rows[result.visit.file]
            for name in ("all", row.text("group"), f"aged {_age(row)}"):
                groups[name][column].append(result)
    header = ["Visitors", "Adults' door: named", "`unknown`", "Peers' door: named", "`unknown`"]
    return table(header, [[name, *_rates(adults), *_rates(peers)] for name, (adults, peers) in sorted(groups.items())])


def _rates(results: Sequence[Result]) -> list[object]:
    return [misnamed(results), reported_unknown(results).share_text]


def classic_report(study: Study) -> str:
    return table(["Named", "`unknown`"], [_rates(fairface_visits(study, "classic", every=3))])


def lingering_report(study: Study) -> str:
    """Each `nrc` person moves their head for three minutes before a door that knows everyone else of all three sets."""
    everyone = [each for name in SETS for each in study.residents("learned", name)]
    named = []
    for folder in sorted((study.data / "visits/nrc/whole").iterdir()):
        videos = [*folder.glob("*.mp4"), *(study.data / "visits/nrc/enrol" / folder.name).glob("*.mp4")]
        images = [image for video in videos for image in images_of(video)][::2]
        looped = itertools.islice(itertools.cycle([*images, *images[::-1]]), LINGER_S * FPS)
        others = [each for each in everyone if each.person.name != folder.name]
        played = play_images(study.profile("learned"), others, looped, FPS)
        named.append(any(event.person for _, event in played.events))
    rate = Rate(sum(named), len(named))
    return f"Strangers who linger for {LINGER_S} s before {len(everyone) - 1} residents: {rate} named."


SECTIONS = {"strangers": report, "lingering": lingering_report, "classic-strangers": classic_report}
