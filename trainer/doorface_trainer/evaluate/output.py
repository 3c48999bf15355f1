"""An evaluation as a table, as JSON and as a page."""

import json
from collections import Counter

from doorface.files.names import printable
from doorface.vision.model.events import Person
from doorface_trainer.enrol.pages import render
from doorface_trainer.evaluate import charts
from doorface_trainer.evaluate.results import Fault, Result
from doorface_trainer.evaluate.summary import Evaluation, Summary
from doorface_trainer.evaluate.tables import table

JSON_VERSION = 1
NAMES_LISTED = 8
GRAVE = (Fault.SPOOF_AUTHENTICATED, Fault.WRONG_NAME)
FAULT_TITLES = {
    Fault.SPOOF_AUTHENTICATED: "Spoofs authenticated",
    Fault.WRONG_NAME: "Wrong names",
    Fault.NOT_NAMED: "Residents not named",
    Fault.FALSE_ALERT: "Residents named, but also reported unknown",
    Fault.NO_ALERT: "Strangers not reported",
    Fault.NOT_AUTHENTICATED: "Residents named, but not authenticated",
}


def as_table(summary: Summary) -> str:
    rates = [
        [each.label, f"{each.rate.count} of {each.rate.total}", each.rate.share_text, each.rate.bounds_text]
        for each in summary.measures
    ]
    delays = [[each.label, *(f"{each.percentile(at):.1f} s" for at in (50, 90, 100))] for each in summary.delays]
    parts = [table(["Visits", "Count", "Rate", "95% bounds"], rates)]
    if delays:
        parts.append(table(["Time to verdict", "Median", "90%", "Longest"], delays))
    if grave := [f"{result.visit.file}: {miss.reason}" for result, miss in summary.misses if miss.fault in GRAVE]:
        parts.append("\n".join(map(printable, grave)))
    return "\n\n".join(parts)


def remarks(evaluation: Evaluation) -> list[str]:
    """Lines on the folders that were counted as strangers, and on the files that were left out."""
    outsiders, lines = evaluation.listing.outsiders, []
    if outsiders:
        more = f" and {len(outsiders) - NAMES_LISTED} more" if len(outsiders) > NAMES_LISTED else ""
        lines.append(f"Not in the bundle, and so counted as strangers: {', '.join(outsiders[:NAMES_LISTED])}{more}")
    lines += [f"{file}: left out, since {why}" for file, why in evaluation.listing.left_out.items()]
    lines += [f"Left out: {failure}" for failure in evaluation.unreadable.values()]
    return [printable(line) for line in lines]


def as_json(evaluation: Evaluation) -> str:
    summary, bundle = evaluation.summary, evaluation.bundle
    document = {
        "format_version": JSON_VERSION,
        "bundle": bundle.id,
        "profile": bundle.profile,
        "residents": [person.name for person in summary.residents],
        "rates": {
            each.key: {"count": each.rate.count, "total": each.rate.total, "bounds": each.rate.bounds}
            for each in summary.measures
        },
        "delays_s": {
            each.key: {"count": len(each.seconds), "median": each.percentile(50), "p90": each.percentile(90)}
            for each in summary.delays
        },
        "confusion": [
            {
                "visitor": _name(row.visitor),
                "visits": row.visits,
                "named": {person.name: count for person, count in row.named.items()},
                "unknown": row.unknown,
                "no_verdict": row.no_verdict,
            }
            for row in summary.confusion
        ],
        "visits": [_visit(result, summary) for result in summary.results],
        "unreadable": {str(file): cause for file, cause in evaluation.unreadable.items()},
    }
    return json.dumps(document, indent=2) + "\n"


def _visit(result: Result, summary: Summary) -> dict[str, object]:
    miss, scores = result.miss(summary.can_authenticate), result.played.scores
    return {
        "file": str(result.visit.file),
        "kind": result.visit.kind.value,
        "resident": _name(result.visit.resident),
        "miss": miss and {"fault": miss.fault.value, "reason": miss.reason},
        "scores": None if scores is None else [round(score, 3) for score in scores.tolist()],
        "events": [
            {
                "offset_s": round(offset_s, 3),
                "event_type": event.type.value,
                "person": _name(event.person),
                "track": event.track,
                "reason": event.reason and event.reason.value,
            }
            for offset_s, event in result.played.events
        ],
    }


def _name(person: Person | None) -> str | None:
    return person.name if person else None


def as_page(evaluation: Evaluation, name: str) -> str:
    summary = evaluation.summary
    given = {person for row in summary.confusion for person in (row.visitor, *row.named)}
    return render(
        "evaluation.html",
        summary=summary,
        bundle=evaluation.bundle,
        name=name,
        unreadable=evaluation.unreadable,
        counts=Counter(result.visit.kind.value for result in summary.results),
        columns=[person for person in summary.residents if person in given],
        misses={
            title: group
            for fault, title in FAULT_TITLES.items()
            if (group := [each for each in summary.misses if each[1].fault is fault])
        },
        grave=GRAVE,
        score_chart=charts.score_chart(summary, evaluation.match_score),
        trade_off_chart=charts.trade_off_chart(summary),
        delay_chart=charts.delay_chart(summary),
    )
