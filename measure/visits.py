"""The visit protocol: enrol every other person of a set, replay everyone, then swap the halves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median

from doorface.cameras.video_file import VideoFile
from doorface.playback.replay import play
from doorface.vision.model.events import Event, EventType
from doorface.vision.model.shortcuts import Shortcuts
from doorface.vision.pipeline import Pipeline
from measure.dim import DimVideo
from measure.study import Study
from measure.tables import table

SETS = ("nrc", "nuaa", "vidtimit")


@dataclass(frozen=True)
class Visit:
    file: Path
    by_resident: bool
    events: list[tuple[float, Event]]

    @property
    def delay_s(self) -> float | None:
        """From the clip's start to the right name."""
        visitor = self.file.parent.name
        return next((at_s for at_s, event in self.events if event.person and event.person.name == visitor), None)

    @property
    def is_wrong(self) -> bool:
        return any(event.person and event.person.name != self.file.parent.name for _, event in self.events)

    @property
    def raised_unknown(self) -> bool:
        return any(event.type is EventType.UNKNOWN for _, event in self.events)


@dataclass(frozen=True)
class Tally:
    residents: int
    named: int
    residents_unknown: int
    median_delay_s: float | None
    strangers: int
    strangers_unknown: int
    wrong: int


def run_protocol(
    study: Study, profile_name: str, visit_set: str, dim: bool = False, shortcuts: Shortcuts | None = None
) -> list[Visit]:
    """With `dim`, enrolment stays as it is, and the visits are dim, noisy and grey."""
    folder, profile = study.data / "visits" / visit_set, study.profile(profile_name)
    profile = replace(profile, shortcuts=shortcuts or profile.shortcuts)
    everyone = study.residents(profile_name, visit_set)
    visits = []
    for household in (everyone[0::2], everyone[1::2]):
        names = {resident.person.name for resident in household}
        left_out = [file for file in folder.glob("enrol/*/*.mp4") if file.parent.name not in names]
        for file in sorted([*folder.glob("probe/*/*.mp4"), *left_out]):
            events = list(play(Pipeline(profile, household), DimVideo(file) if dim else VideoFile(file)))
            visits.append(Visit(file, file.parent.name in names, events))
    return visits


def tally(visits: Sequence[Visit]) -> Tally:
    residents = [visit for visit in visits if visit.by_resident]
    delays = [visit.delay_s for visit in residents if visit.delay_s is not None]
    return Tally(
        residents=len(residents),
        named=len(delays),
        residents_unknown=sum(visit.raised_unknown for visit in residents),
        median_delay_s=median(delays) if delays else None,
        strangers=len(visits) - len(residents),
        strangers_unknown=sum(visit.raised_unknown for visit in visits if not visit.by_resident),
        wrong=sum(visit.is_wrong for visit in visits),
    )


def report(study: Study, profile_name: str, dim: bool = False) -> str:
    groups = {name: run_protocol(study, profile_name, name, dim) for name in SETS}
    groups["nrc and nuaa"] = groups["nrc"] + groups["nuaa"]
    groups["all"] = groups["nrc and nuaa"] + groups["vidtimit"]
    header = [
        "Set",
        "Residents' visits named",
        "Median delay",
        "Residents' visits with `unknown`",
        "Strangers' visits with `unknown`",
        "Wrong names",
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
    ]


SECTIONS = {
    "visits": partial(report, profile_name="learned"),
    "dim-visits": partial(report, profile_name="learned", dim=True),
    "classic-visits": partial(report, profile_name="classic"),
}
