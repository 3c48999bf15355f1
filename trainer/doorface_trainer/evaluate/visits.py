"""Reads the layout of the folders of visits. Each video or photo is one visit."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.files.names import normal_name
from doorface.vision.model.events import Person
from doorface_trainer.enrol.people import PersonFolder, find_people, loose_files, sort_files


class Kind(str, Enum):
    RESIDENT = "resident"
    STRANGER = "stranger"
    SPOOF = "spoof"


@dataclass(frozen=True)
class Sources:
    labelled: Sequence[Path] = ()
    strangers: Sequence[Path] = ()
    spoofs: Sequence[Path] = ()


@dataclass(frozen=True)
class Visit:
    file: Path
    kind: Kind
    resident: Person | None = None


@dataclass(frozen=True)
class Listing:
    visits: list[Visit]
    outsiders: list[str]
    """The labelled folders whose names are no resident's, and which so count as strangers."""
    left_out: dict[Path, str]
    """The files that are no visit, and why."""


def find_visits(sources: Sources, residents: Sequence[Person]) -> Listing:
    """A file that is reached twice counts once, and a folder of strangers or spoofs may lie among the labelled."""
    found, others = [], []
    for kind, roots in ((Kind.STRANGER, sources.strangers), (Kind.SPOOF, sources.spoofs)):
        for root in roots:
            files, rest = sort_files(root)
            if not files:
                raise DoorfaceError(f"{root} holds no videos or photos")
            found += [Visit(file, kind) for file in files]
            others += rest
    labels = _labels([folder for root in sources.labelled for folder in find_people(root)], residents)
    for folder, resident in labels:
        kind = Kind.RESIDENT if resident else Kind.STRANGER
        found += [Visit(file, kind, resident) for file in (*folder.files, *folder.confirmed)]
        others += folder.other_files
    left_out = dict.fromkeys(others, "it is not a known kind of video or photo")
    left_out |= {file: "it is in nobody's folder" for root in sources.labelled for file in loose_files(root)}
    return Listing(_each_once(found), [folder.person.name for folder, resident in labels if not resident], left_out)


def _each_once(found: Sequence[Visit]) -> list[Visit]:
    visits: dict[Path, Visit] = {}
    for visit in found:
        earlier = visits.setdefault(visit.file.resolve(), visit)
        is_label_overruled = earlier.kind is Kind.SPOOF and visit.kind is Kind.STRANGER
        if (earlier.kind, earlier.resident) != (visit.kind, visit.resident) and not is_label_overruled:
            raise DoorfaceError(f"{visit.file} is given twice, as different visitors")
    return sorted(visits.values(), key=lambda visit: list(Kind).index(visit.kind))


def _labels(folders: Sequence[PersonFolder], residents: Sequence[Person]) -> list[tuple[PersonFolder, Person | None]]:
    """Each folder with its resident: by name, or else by id, which a renamed resident keeps from the earlier name."""
    by_name = {normal_name(person.name): person for person in residents}
    by_id = {person.id: person for person in residents}
    labels = [(folder, by_name.get(folder.person.name) or by_id.get(folder.person.id)) for folder in folders]
    visited = {resident for _, resident in labels}
    unvisited = [person for person in residents if person not in visited]
    _refuse_misspelt([folder for folder, resident in labels if not resident], unvisited)
    return labels


def _refuse_misspelt(outsiders: Sequence[PersonFolder], unvisited: Sequence[Person]) -> None:
    """Refuses a folder such as `ann` for Ann. As a stranger's, it would count each of her visits as a wrong name."""
    spellings = {_loosely(person.name): person for person in unvisited}
    for folder in outsiders:
        if resident := spellings.get(_loosely(folder.person.name)):
            raise DoorfaceError(
                f"{folder.path} is almost the name of {resident.name!r}; spell it so, or give it as --strangers"
            )


def _loosely(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold())) or name
