"""The daemon in real time, under CPU budgets. The machine must be otherwise idle."""

import tempfile
from pathlib import Path
from statistics import median

from measure.processes import nrc_bundle, run_daemon
from measure.study import Study
from measure.tables import table

BUDGETS = (15, 25, 50, 100)
SLOW_CORE_BUDGET = 15


def report(study: Study) -> str:
    with tempfile.TemporaryDirectory() as folder:
        bundle = nrc_bundle(study, Path(folder))
        crowds = {budget: run_daemon(bundle, study.clip("doorway"), budget) for budget in BUDGETS}
        visits = {
            video: run_daemon(bundle, video, SLOW_CORE_BUDGET)
            for video in sorted(study.data.glob("visits/nrc/probe/*/*.mp4"))
        }
    rows = [
        [
            budget,
            f"{100 * each.run.busiest_share(each.ready_at):.1f}",
            sum(kind == "unknown" for _, kind, _ in each.events),
            f"{each.run.peak_mb:.0f} MB",
            f"{each.ready_after_s:.1f} s",
        ]
        for budget, each in crowds.items()
    ]
    names = [
        (video, at_s, name)
        for video, each in visits.items()
        for at_s, kind, name in each.events
        if kind == "recognized"
    ]
    delays = {video: at_s for video, at_s, name in reversed(names) if name == video.parent.name}
    wrong = sum(name != video.parent.name for video, _, name in names)
    return (
        table(["Budget, on `doorway.mp4`", "Busiest 10 s", "`unknown` events", "Peak memory", "Ready after"], rows)
        + f"\n\nAt a budget of {SLOW_CORE_BUDGET}, {len(delays)} of {len(visits)} `nrc` visits are named,"
        f" after a median of {median(delays.values()):.1f} s, with {wrong} wrong names."
    )


SECTIONS = {"budgets": report}
