"""Runs a bundle over visits, and writes the results."""

from functools import partial
from pathlib import Path

from doorface.bundle.archive import Bundle, read_bundle
from doorface.bundle.self_test import tested_profile
from doorface.errors import DoorfaceError
from doorface_trainer.enrol.pages import check_results, write_text
from doorface_trainer.enrol.progress import Progress
from doorface_trainer.enrol.reading import check_videos
from doorface_trainer.enrol.workers import for_each_file
from doorface_trainer.evaluate.output import as_json, as_page
from doorface_trainer.evaluate.playback import player
from doorface_trainer.evaluate.results import Result
from doorface_trainer.evaluate.summary import Evaluation, Summary
from doorface_trainer.evaluate.visits import Sources, find_visits


def evaluate(bundle: Bundle, sources: Sources, jobs: int | None = None, progress: Progress | None = None) -> Evaluation:
    """Plays every visit and judges it. It writes and prints nothing."""
    residents = [resident.person for resident in bundle.residents]
    listing = find_visits(sources, residents)
    files = [visit.file for visit in listing.visits]
    check_videos(files)
    profile = tested_profile(bundle)
    played = dict(for_each_file(player(bundle, profile), partial(player, bundle), files, jobs, progress))
    unreadable = {file: failure for file in files if (failure := played[file].failure)}
    results = [Result(visit, played[visit.file]) for visit in listing.visits if visit.file not in unreadable]
    if not results:
        raise DoorfaceError(unreadable[files[0]])
    match_score = profile.thresholds.for_household(len(residents)).match_score
    return Evaluation(bundle, Summary(residents, results, bool(profile.liveness)), match_score, listing, unreadable)


def run_evaluation(
    bundle_file: Path,
    sources: Sources,
    report: Path | None,
    json_file: Path | None,
    jobs: int | None,
    progress: Progress | None = None,
) -> Evaluation:
    """Evaluates the bundle in a file, and writes the report and, if asked, the JSON."""
    bundle, report = read_bundle(bundle_file), report_of(bundle_file, report)
    check_results([report, json_file] if json_file else [report], [bundle_file])
    evaluation = evaluate(bundle, sources, jobs, progress)
    write_text(report, as_page(evaluation, bundle_file.name))
    if json_file:
        write_text(json_file, as_json(evaluation))
    return evaluation


def report_of(bundle_file: Path, report: Path | None) -> Path:
    return report or bundle_file.parent / f"{bundle_file.name}.evaluation.html"
