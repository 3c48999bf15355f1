"""Reads the layout of the folders of visits. Each video or photo is one visit."""

import logging
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.names import printable
from doorface.vision.model.events import Person
from doorface_trainer.enrol.people import PersonFolder, find_people, sort_files

NAMES_LISTED = 8

log = logging.getLogger(__name__)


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


def find_visits(sources: Sources, residents: Sequence[Person]) -> list[Visit]:
    """A file that is reached twice counts once, and a folder of strangers or spoofs may lie among the labelled."""
    unlabelled = [
        Visit(file, kind)
        for kind, folders in ((Kind.STRANGER, sources.strangers), (Kind.SPOOF, sources.spoofs))
        for folder in folders
        for file in _files_in(folder)
    ]
    visits: dict[Path, Visit] = {}
    for visit in [*unlabelled, *_labelled(sources, residents)]:
        earlier = visits.setdefault(visit.file.resolve(), visit)
        is_label_overruled = earlier.kind is Kind.SPOOF and visit.kind is Kind.STRANGER
        if (earlier.kind, earlier.resident) != (visit.kind, visit.resident) and not is_label_overruled:
            raise DoorfaceError(f"{visit.file} is given twice, as different visitors")
    return sorted(visits.values(), key=lambda visit: list(Kind).index(visit.kind))


def _files_in(folder: Path) -> list[Path]:
    files, others = sort_files(folder)
    if not files:
        raise DoorfaceError(f"{folder} holds no videos or photos")
    _mention(others)
    return files


def _labelled(sources: Sources, residents: Sequence[Person]) -> Iterator[Visit]:
    by_id = {person.id: person for person in residents}
    folders = [folder for root in sources.labelled for folder in find_people(root)]
    outsiders = [folder for folder in folders if folder.person.id not in by_id]
    _refuse_misspelt(outsiders, [person for person in residents if person.id not in {f.person.id for f in folders}])
    if outsiders:
        names = ", ".join(printable(folder.person.name) for folder in outsiders[:NAMES_LISTED])
        more = f" and {len(outsiders) - NAMES_LISTED} more" if len(outsiders) > NAMES_LISTED else ""
        log.info("Not in the bundle, and so counted as strangers: %s%s", names, more)
    for folder in folders:
        _mention(folder.other_files)
        resident = by_id.get(folder.person.id)
        yield from (Visit(file, Kind.RESIDENT if resident else Kind.STRANGER, resident) for file in folder.files)


def _refuse_misspelt(outsiders: Sequence[PersonFolder], unvisited: Sequence[Person]) -> None:
    """Taken for a stranger, `ann` would turn each of Ann's visits into a wrong name."""
    spellings = {_loosely(person.name): person for person in unvisited}
    for folder in outsiders:
        if resident := spellings.get(_loosely(folder.person.name)):
            raise DoorfaceError(
                f"{folder.path} is almost the name of {resident.name!r}; spell it so, or give it as --strangers"
            )


def _loosely(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold())) or name


def _mention(others: Sequence[Path]) -> None:
    for file in others:
        log.warning("%s: left out, since it is not a known kind of video or photo", file)
