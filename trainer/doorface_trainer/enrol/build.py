"""Turns a people folder into a bundle and a report."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from doorface.bundle.archive import write_bundle
from doorface.bundle.manifest import MAX_PEOPLE, names
from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.npz import to_npz
from doorface.names import printable
from doorface.vision.model.profile import Profile
from doorface.vision.model.resident import Resident
from doorface.vision.profiles import STRANGERS, load_profile
from doorface_trainer.enrol.cache import Cache
from doorface_trainer.enrol.extraction import extract
from doorface_trainer.enrol.outcome import Outcome, enrol_household
from doorface_trainer.enrol.people import PersonFolder, find_people, sort_files
from doorface_trainer.enrol.reading import check_videos, read_files
from doorface_trainer.enrol.report import build_report
from doorface_trainer.enrol.verdicts import FileVerdict
from doorface_trainer.pages import check_results, write_text

MAX_FILES_PER_FOLDER = 5000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    strangers: Path | None = None
    report: Path | None = None
    """By default, the bundle's name with `.html` added."""
    cache: Path | None = None
    jobs: int | None = None


DEFAULTS = Options()


def build(
    people: Path,
    output: Path,
    profile_name: str,
    get_models: Callable[[], Mapping[str, bytes]],
    site: str,
    options: Options = DEFAULTS,
) -> None:
    """Models are asked for only once the paths have proved usable, since getting them may mean a download."""
    report = options.report or output.parent / f"{output.name}.html"
    check_results([output, report])
    folders = find_people(people)
    if len(folders) > MAX_PEOPLE:
        raise DoorfaceError(f"{people} holds more than the limit of {MAX_PEOPLE} people")
    marked, others = _stranger_files(options.strangers, people) if options.strangers else ([], [])
    for path, files in [*((folder.path, folder.files) for folder in folders), (options.strangers, marked)]:
        if len(files) > MAX_FILES_PER_FOLDER:
            raise DoorfaceError(f"{path} holds more than the limit of {MAX_FILES_PER_FOLDER} videos and photos")
    files = [*(file for folder in folders for file in folder.files), *marked]
    check_videos(files)

    models = dict(get_models())
    findings = read_files(files, set(marked), profile_name, models, _open_cache(options.cache), options.jobs)
    outcome = enrol_household(folders, findings, load_profile(profile_name, models).thresholds, marked, others)
    created = datetime.now(timezone.utc).isoformat(timespec="seconds")
    facts = {"bundle": output.name, "site": site, "profile": profile_name, "created": created}
    page = build_report(outcome, strangers_folder=options.strangers, **facts)
    if problems := outcome.problems:
        write_text(report, page)
        stopped = [each.selection.folder.person for each in outcome.enrolments if not each.resident]
        more = f"; also not enrolled: {names(stopped[1:])}" if stopped[1:] else ""
        raise DoorfaceError(f"{problems[0]}{more} (see {report})")
    if outcome.strangers.kept:
        models[STRANGERS] = to_npz({"features": outcome.strangers.features})
    with replacing(output) as draft:
        write_bundle(draft, site, created, profile_name, models, outcome.residents)
        write_text(report, page)
    _log_outcome(outcome)
    log.info("Wrote %s, and the report %s", output, report)


def enrol(folder: PersonFolder, profile: Profile) -> tuple[Resident, list[FileVerdict]]:
    """One person alone, in this process."""
    outcome = enrol_household([folder], {file: extract(file, profile) for file in folder.files}, profile.thresholds)
    if outcome.problems:
        raise DoorfaceError(outcome.problems[0])
    return outcome.residents[0], outcome.enrolments[0].verdicts


def _stranger_files(strangers: Path, people: Path) -> tuple[list[Path], list[Path]]:
    if strangers.resolve().is_relative_to(people.resolve()):
        raise DoorfaceError(f"{strangers} lies in {people}, where it would be enrolled; move it beside that folder")
    if people.resolve().is_relative_to(strangers.resolve()):
        raise DoorfaceError(f"{strangers} holds the people folder; give the strangers a folder of their own")
    return sort_files(strangers)


def _open_cache(folder: Path | None) -> Cache | None:
    try:
        return Cache(folder) if folder else None
    except OSError as error:
        raise DoorfaceError(
            f"cannot make the cache {folder}: {error.strerror}; use --cache DIR or --no-cache"
        ) from error


def _log_outcome(outcome: Outcome) -> None:
    for enrolment, resident in zip(outcome.enrolments, outcome.residents, strict=True):
        _log_files(resident.person.name, enrolment.verdicts, f", poses {len(resident.manifold.means)}")
    if outcome.stranger_verdicts:
        _log_files("Marked strangers", outcome.stranger_verdicts)
    for pair in outcome.alike:
        log.warning(
            "%s and %s look too alike (%.2f): the door may name neither",
            *(printable(pair.first.name), printable(pair.second.name), pair.score),
        )


def _log_files(whose: str, verdicts: Sequence[FileVerdict], more: str = "") -> None:
    used = [verdict for verdict in verdicts if verdict.views]
    log.info("%s: files %d, views %d%s", printable(whose), len(used), sum(verdict.views for verdict in used), more)
    for verdict in verdicts:
        if verdict.remark:
            log.warning(
                "  %s %s", "used" if verdict.views else "left out", printable(f"{verdict.file}: {verdict.remark}")
            )
