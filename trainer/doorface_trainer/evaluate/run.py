"""Runs a bundle over visits, and writes the results."""

import logging
from functools import partial
from pathlib import Path

from doorface.bundle.archive import read_bundle
from doorface.bundle.self_test import tested_profile
from doorface.errors import DoorfaceError
from doorface_trainer.enrol.reading import check_videos
from doorface_trainer.evaluate.output import as_json, as_page, as_table
from doorface_trainer.evaluate.playback import player
from doorface_trainer.evaluate.results import Result
from doorface_trainer.evaluate.summary import Summary
from doorface_trainer.evaluate.visits import Sources, find_visits
from doorface_trainer.pages import check_results, write_text
from doorface_trainer.workers import for_each_file

log = logging.getLogger(__name__)


def run_evaluation(
    bundle_file: Path, sources: Sources, report: Path | None, json_file: Path | None, jobs: int | None
) -> str:
    """Returns the table."""
    bundle = read_bundle(bundle_file)
    report = report or bundle_file.parent / f"{bundle_file.name}.evaluation.html"
    check_results([report, json_file] if json_file else [report], [bundle_file])
    residents = [resident.person for resident in bundle.residents]
    visits = find_visits(sources, residents)
    files = [visit.file for visit in visits]
    check_videos(files)
    profile = tested_profile(bundle)

    played = dict(for_each_file(partial(player, bundle), files, jobs, "Evaluating"))
    unreadable = {file: failure for file in files if (failure := played[file].failure)}
    results = [Result(visit, played[visit.file]) for visit in visits if visit.file not in unreadable]
    if not results:
        raise DoorfaceError(unreadable[files[0]])
    for failure in unreadable.values():
        log.warning("Left out: %s", failure)
    summary = Summary(residents, results, bool(profile.liveness))
    match_score = profile.thresholds.for_household(len(bundle.residents)).match_score
    write_text(report, as_page(summary, bundle, bundle_file.name, match_score, unreadable))
    if json_file:
        write_text(json_file, as_json(summary, bundle, unreadable))
    log.info("Wrote the report %s", report)
    return as_table(summary)
