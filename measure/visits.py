"""The visit protocol: enrol every other person of a set, replay everyone, then swap the halves."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from doorface.bundle import Resident
from doorface.cameras.video_file import VideoFile
from doorface.events import Event, EventType
from doorface.pipeline import Pipeline
from doorface.profile import Profile
from doorface.replay import play
from doorface_trainer.build import enrol
from doorface_trainer.enrol.people import find_people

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


def enrol_set(folder: Path, profile: Profile) -> list[Resident]:
    return [enrol(person, profile)[0] for person in find_people(folder / "enrol")]


def run_protocol(folder: Path, profile: Profile, everyone: Sequence[Resident]) -> list[Visit]:
    visits = []
    for household in (everyone[0::2], everyone[1::2]):
        names = {resident.person.name for resident in household}
        left_out = [file for file in folder.glob("enrol/*/*.mp4") if file.parent.name not in names]
        for file in sorted([*folder.glob("probe/*/*.mp4"), *left_out]):
            events = list(play(Pipeline(profile, household), VideoFile(file)))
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
