"""Turns a people folder into a bundle and a report. Nothing here prints: the result says what there is to say."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from pathlib import Path

from doorface.bundle.archive import write_bundle
from doorface.bundle.manifest import MAX_PEOPLE, names
from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.names import STRANGERS
from doorface.files.npz import to_npz
from doorface.store.clock import own_time_zone
from doorface.vision.model.profile import Models, Profile
from doorface.vision.model.resident import Resident
from doorface.vision.profiles import thresholds_of
from doorface_trainer.enrol.cache import Cache, recipe
from doorface_trainer.enrol.extraction import extract
from doorface_trainer.enrol.findings import Findings
from doorface_trainer.enrol.outcome import Outcome, enrol_household
from doorface_trainer.enrol.pages import check_results, write_text
from doorface_trainer.enrol.people import (
    MAX_FILES_PER_FOLDER,
    PersonFolder,
    find_people,
    is_recovered,
    loose_files,
    sort_files,
)
from doorface_trainer.enrol.progress import Progress
from doorface_trainer.enrol.reading import Reader, check_videos
from doorface_trainer.enrol.recovered import read_recovered
from doorface_trainer.enrol.report import build_report
from doorface_trainer.enrol.verdicts import FileVerdict


@dataclass(frozen=True)
class Options:
    strangers: Path | None = None
    report: Path | None = None
    """By default, the bundle's name with `.html` added."""
    cache: Path | None = None
    jobs: int | None = None
    progress: Progress | None = None
    anchors: Mapping[str, Resident] = field(default_factory=dict)
    """By id, the faces that the doors already have."""

    def report_of(self, bundle: Path) -> Path:
        return self.report or bundle.parent / f"{bundle.name}.html"


DEFAULTS = Options()


@dataclass(frozen=True)
class _Inputs:
    people: Path
    folders: Sequence[PersonFolder]
    marked: Sequence[Path]
    """The strangers' videos and photos, and their recovered file."""
    other_marked: Sequence[Path]


def build(
    people: Path,
    output: Path,
    profile_name: str,
    get_models: Callable[[], Models],
    site: str,
    options: Options = DEFAULTS,
) -> Outcome:
    """Writes the bundle and its report, or raises and leaves the earlier bundle whole.

    An empty folder or a video with a bad header is refused first, since `get_models` may mean a download.
    """
    report = options.report_of(output)
    check_results([output, report])
    inputs = _list_inputs(people, find_people(people), options.strangers)
    check_videos([*(file for folder in inputs.folders for file in folder.files), *inputs.marked])
    models = {name: content for name, content in get_models().items() if name != STRANGERS}
    outcome = _enrol_all(inputs, profile_name, models, options)
    created = datetime.now(timezone.utc).isoformat(timespec="seconds")
    facts = {"bundle": output.name, "site": site, "profile": profile_name, "created": created}
    page = build_report(outcome, strangers_folder=options.strangers, is_stopped=True, **facts)
    if outcome.problems:
        write_text(report, page)
        stopped = [each.person for each in outcome.enrolments if each.problems]
        more = f"; also not enrolled: {names(stopped[1:])}" if stopped[1:] else ""
        raise DoorfaceError(f"{outcome.problems[0]}{more} (see {report})")
    if outcome.strangers.kept:
        models[STRANGERS] = to_npz({"features": outcome.strangers.features})
    rules = {folder.person.id: folder.rules for folder in inputs.folders}
    with replacing(output) as draft:
        write_bundle(draft, site, created, profile_name, models, outcome.residents, rules, own_time_zone())
        write_text(report, page)
    return outcome


def review(
    people: Path, folders: Sequence[PersonFolder], profile_name: str, models: Models, options: Options = DEFAULTS
) -> Outcome:
    """What a build would make of the folders. It writes only to the cache, and no one person's problem stops it."""
    return _enrol_all(_list_inputs(people, folders, options.strangers), profile_name, models, options)


def enrol(folder: PersonFolder, profile: Profile) -> tuple[Resident, list[FileVerdict]]:
    """Enrols one person alone from videos and photos, in this process."""
    findings = {file: extract(file, profile) for file in folder.files}
    findings |= {file: extract(file, profile, profile.thresholds.readable) for file in folder.confirmed}
    outcome = enrol_household([folder], findings, profile.thresholds)
    if outcome.problems:
        raise DoorfaceError(outcome.problems[0])
    return outcome.residents[0], outcome.enrolments[0].verdicts


def _list_inputs(people: Path, folders: Sequence[PersonFolder], strangers: Path | None) -> _Inputs:
    if len(folders) > MAX_PEOPLE:
        raise DoorfaceError(f"{people} holds more than the limit of {MAX_PEOPLE} people")
    marked, others = _stranger_files(strangers, people) if strangers else ([], [])
    if len(marked) > MAX_FILES_PER_FOLDER:
        raise DoorfaceError(f"{strangers} holds more than the limit of {MAX_FILES_PER_FOLDER} videos and photos")
    return _Inputs(people, folders, marked, others)


def _enrol_all(inputs: _Inputs, profile_name: str, models: Models, options: Options) -> Outcome:
    thresholds = thresholds_of(profile_name)
    owners = {file: folder.person for folder in inputs.folders for file in folder.sources}
    unread = {file for folder in inputs.folders if folder.is_too_large for file in folder.sources}
    files = [*(file for file in owners if file not in unread), *inputs.marked]
    # Any view that the door could name someone by is good enough to confirm or to mark.
    lenient = {*inputs.marked, *(file for folder in inputs.folders for file in folder.confirmed)}
    cache = Cache(options.cache, recipe(profile_name, models)) if options.cache else None
    reader = Reader(profile_name, models, lenient)
    findings = reader.read([file for file in files if not is_recovered(file)], cache, options.jobs, options.progress)
    findings |= {file: read_recovered(file, owners.get(file), reader.profile) for file in filter(is_recovered, files)}
    findings |= dict.fromkeys(unread, Findings(failure="it was not read, since its folder holds too many files"))
    outcome = enrol_household(inputs.folders, findings, thresholds, inputs.marked, inputs.other_marked, options.anchors)
    return replace(outcome, loose_files=loose_files(inputs.people))


def _stranger_files(strangers: Path, people: Path) -> tuple[list[Path], list[Path]]:
    if strangers.resolve().is_relative_to(people.resolve()):
        raise DoorfaceError(f"{strangers} lies in {people}, where it would be enrolled; move it beside that folder")
    if people.resolve().is_relative_to(strangers.resolve()):
        raise DoorfaceError(f"{strangers} holds the people folder; give the strangers a folder of their own")
    media, others = sort_files(strangers)
    return [*media, *filter(is_recovered, others)], [file for file in others if not is_recovered(file)]
