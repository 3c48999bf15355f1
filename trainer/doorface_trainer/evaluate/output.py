"""An evaluation as a table, as JSON and as a page."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from doorface.bundle.archive import Bundle
from doorface.names import printable
from doorface.vision.model.events import Person
from doorface_trainer.evaluate import charts
from doorface_trainer.evaluate.results import Fault, Result
from doorface_trainer.evaluate.summary import Summary
from doorface_trainer.pages import render

JSON_VERSION = 1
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
    parts = [_aligned([["Visits", "Count", "Rate", "95% bounds"], *rates])]
    if delays:
        parts.append(_aligned([["Time to verdict", "Median", "90%", "Longest"], *delays]))
    if grave := [f"{result.visit.file}: {miss.reason}" for result, miss in summary.misses if miss.fault in GRAVE]:
        parts.append("\n".join(map(printable, grave)))
    return "\n\n".join(parts)


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    first, *rest = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], rest)]) for row in rows)


def as_json(summary: Summary, bundle: Bundle, unreadable: Mapping[Path, str]) -> str:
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
        "unreadable": {str(file): cause for file, cause in unreadable.items()},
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


def as_page(summary: Summary, bundle: Bundle, name: str, match_score: float, unreadable: Mapping[Path, str]) -> str:
    given = {person for row in summary.confusion for person in (row.visitor, *row.named)}
    return render(
        "evaluation.html",
        summary=summary,
        bundle=bundle,
        name=name,
        unreadable=unreadable,
        counts=Counter(result.visit.kind.value for result in summary.results),
        columns=[person for person in summary.residents if person in given],
        misses={
            title: group
            for fault, title in FAULT_TITLES.items()
            if (group := [each for each in summary.misses if each[1].fault is fault])
        },
        grave=GRAVE,
        score_chart=charts.score_chart(summary, match_score),
        trade_off_chart=charts.trade_off_chart(summary),
        delay_chart=charts.delay_chart(summary),
    )
