"""The visit protocol: enrol every other person of a set, replay everyone, then swap the halves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median

from doorface.cameras.video_file import VideoFile
from doorface.vision.model.resident import Resident
from doorface.vision.model.shortcuts import Shortcuts
from doorface_trainer.evaluate.playback import play_video
from doorface_trainer.evaluate.rates import Rate
from doorface_trainer.evaluate.results import Result
from doorface_trainer.evaluate.visits import Kind, Visit
from measure.dim import DimVideo
from measure.study import Study
from measure.tables import table

SETS = ("nrc", "nuaa", "vidtimit")


@dataclass(frozen=True)
class Tally:
    residents: int
    named: int
    residents_unknown: int
    median_delay_s: float | None
    strangers: int
    strangers_unknown: int
    wrong: int
    top_stranger_score: float
    """The best that any stranger kept up for three views. Its distance from the threshold is the margin."""


def labelled(file: Path, visitor: str, household: Sequence[Resident]) -> Visit:
    person = next((each.person for each in household if each.person.name == visitor), None)
    return Visit(file, Kind.RESIDENT if person else Kind.STRANGER, person)


def named(results: Sequence[Result]) -> Rate:
    return Rate(sum(each.is_named for each in results), len(results))


def misnamed(results: Sequence[Result]) -> Rate:
    return Rate(sum(bool(each.wrong_names) for each in results), len(results))


def reported_unknown(results: Sequence[Result]) -> Rate:
    return Rate(sum(each.raised_unknown for each in results), len(results))


def run_protocol(
    study: Study, profile_name: str, visit_set: str, dim: bool = False, shortcuts: Shortcuts | None = None
) -> list[Result]:
    """With `dim`, enrolment stays as it is, and the visits are dim, noisy and grey."""
    folder, profile = study.data / "visits" / visit_set, study.profile(profile_name)
    profile = replace(profile, shortcuts=shortcuts or profile.shortcuts)
    everyone = study.residents(profile_name, visit_set)
    results = []
    for household in (everyone[0::2], everyone[1::2]):
        names = {resident.person.name for resident in household}
        left_out = [file for file in folder.glob("enrol/*/*.mp4") if file.parent.name not in names]
        for file in sorted([*folder.glob("probe/*/*.mp4"), *left_out]):
            played = play_video(profile, household, DimVideo(file) if dim else VideoFile(file))
            results.append(Result(labelled(file, file.parent.name, household), played))
    return results


def tally(results: Sequence[Result]) -> Tally:
    own = [each for each in results if each.visit.resident]
    strangers = [each for each in results if not each.visit.resident]
    delays = [each.delay_s for each in own if each.delay_s is not None]
    return Tally(
        residents=len(own),
        named=named(own).count,
        residents_unknown=reported_unknown(own).count,
        median_delay_s=median(delays) if delays else None,
        strangers=len(strangers),
        strangers_unknown=reported_unknown(strangers).count,
        wrong=misnamed(results).count,
        top_stranger_score=max(
            (each.played.scores.max() for each in strangers if each.played.scores is not None), default=0
        ),
    )


def report(study: Study, profile_name: str, dim: bool = False) -> str:
    groups = {name: run_protocol(study, profile_name, name, dim) for name in SETS}
    groups["all"] = [result for name in SETS for result in groups[name]]
    header = [
        "Set",
        "Residents' visits named",
        "Median delay",
        "Residents' visits with `unknown`",
        "Strangers' visits with `unknown`",
        "Wrong names",
        "Best stranger's score",
    ]
    return table(header, [_row(name, tally(visits)) for name, visits in groups.items()])


def _row(name: str, total: Tally) -> list[object]:
    return [
        name,
        f"{total.named} of {total.residents}",
        "-" if total.median_delay_s is None else f"{total.median_delay_s:.1f} s",
        total.residents_unknown,
        f"{total.strangers_unknown} of {total.strangers}",
        f"{total.wrong} in {total.residents + total.strangers}",
        f"{total.top_stranger_score:.2f}",
    ]


SECTIONS = {
    "visits": partial(report, profile_name="learned"),
    "dim-visits": partial(report, profile_name="learned", dim=True),
    "classic-visits": partial(report, profile_name="classic"),
}
