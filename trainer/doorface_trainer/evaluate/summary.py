"""Adds the visits up: rates, delays, scores, the confusion matrix and the error trade-off."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from doorface.bundle.archive import Bundle
from doorface.vision.model.arrays import Floats
from doorface.vision.model.events import EventType, Person
from doorface_trainer.evaluate.rates import Rate
from doorface_trainer.evaluate.results import Fault, Miss, Result
from doorface_trainer.evaluate.visits import Kind, Listing


@dataclass(frozen=True)
class Measure:
    key: str
    label: str
    rate: Rate
    is_grave: bool = False
    """Whether a single case is a fault of the worst kind."""


@dataclass(frozen=True)
class Delay:
    key: str
    label: str
    seconds: list[float]

    def percentile(self, percent: float) -> float:
        return float(np.percentile(self.seconds, percent))


@dataclass(frozen=True)
class Row:
    """A row of the confusion matrix. A visit that got two names counts under both."""

    visitor: Person | None
    visits: int
    named: Counter[Person]
    unknown: int
    no_verdict: int


@dataclass(frozen=True, eq=False)
class Summary:
    residents: Sequence[Person]
    results: Sequence[Result]
    can_authenticate: bool

    def of(self, kind: Kind) -> list[Result]:
        return [result for result in self.results if result.visit.kind is kind]

    @cached_property
    def measures(self) -> list[Measure]:
        """The rates for which there were visits."""
        own, strangers, spoofs = map(self.of, Kind)
        # A visit with no readable face tests nothing, and would only narrow the bounds.
        read = [result for result in strangers if result.played.scores is not None]
        videos = [result for result in own if result.is_video and self.can_authenticate]
        faces = [result for result in spoofs if result.played.scores is not None]

        measures = [
            Measure("strangers_named", "Readable strangers given a name", _rate(read, _is_misnamed), True),
            Measure("residents_misnamed", "Residents given another's name", _rate(own, _is_misnamed), True),
            Measure(
                "spoofs_authenticated",
                "Readable spoofs authenticated",
                _rate(faces, _says(EventType.AUTHENTICATED)),
                True,
            ),
            Measure("residents_named", "Residents named", _rate(own, _says(EventType.RECOGNIZED))),
            Measure(
                "residents_authenticated",
                "Residents' videos authenticated",
                _rate(videos, _says(EventType.AUTHENTICATED)),
            ),
            Measure("residents_unknown", "Residents reported unknown", _rate(own, _is_unknown)),
            Measure("strangers_unknown", "Strangers reported unknown", _rate(strangers, _is_unknown)),
        ]
        return [measure for measure in measures if measure.rate.total]

    @cached_property
    def delays(self) -> list[Delay]:
        """The times to a verdict, of videos alone, since a photo's timing is made up."""

        def seconds(kind: Kind, event_type: EventType) -> list[float]:
            firsts = (result.first(event_type, result.visit.resident) for result in self.of(kind) if result.is_video)
            return [first[0] for first in firsts if first]

        delays = [
            Delay("recognized", "Resident recognized", seconds(Kind.RESIDENT, EventType.RECOGNIZED)),
            Delay("authenticated", "Resident authenticated", seconds(Kind.RESIDENT, EventType.AUTHENTICATED)),
            Delay("unknown", "Stranger reported unknown", seconds(Kind.STRANGER, EventType.UNKNOWN)),
        ]
        return [delay for delay in delays if delay.seconds]

    @cached_property
    def confusion(self) -> list[Row]:
        rows = []
        for visitor in [*self.residents, None]:
            visits = [each for each in self.results if each.visit.resident == visitor and each.visit.kind != Kind.SPOOF]
            nameless = [each for each in visits if not each.names]
            unknown = sum(map(_is_unknown, nameless))
            named = Counter(name for each in visits for name in each.names)
            rows.append(Row(visitor, len(visits), named, unknown, len(nameless) - unknown))
        return [row for row in rows if row.visits]

    @cached_property
    def misses(self) -> list[tuple[Result, Miss]]:
        misses = [(result, miss) for result in self.results if (miss := result.miss(self.can_authenticate))]
        return sorted(misses, key=lambda each: list(Fault).index(each[1].fault))

    @cached_property
    def scores(self) -> dict[str, list[float]]:
        """A resident's against themself and against the nearest other, and a stranger's against the nearest."""
        own, others = [], []
        for result in self.of(Kind.RESIDENT):
            if result.played.scores is not None:
                rest = result.played.scores.tolist()
                own.append(rest.pop(self.residents.index(result.visit.resident)))
                others += [max(rest)] if rest else []
        strangers = [
            float(each.played.scores.max()) for each in self.of(Kind.STRANGER) if each.played.scores is not None
        ]
        return {"own": own, "other_residents": others, "strangers": strangers}

    def trade_off(self) -> tuple[Floats, Floats, Floats] | None:
        """Thresholds, and at each the shares of readable strangers above it and of residents' visits not above it."""
        own, strangers = np.sort(self.scores["own"]), np.sort(self.scores["strangers"])
        if not own.size or not strangers.size:
            return None
        thresholds = np.unique([-1, *own, *strangers])
        accepted = 1 - np.searchsorted(strangers, thresholds, "right") / strangers.size
        missed = 1 - (own.size - np.searchsorted(own, thresholds, "right")) / len(self.of(Kind.RESIDENT))
        return thresholds, accepted, missed


@dataclass(frozen=True, eq=False)
class Evaluation:
    bundle: Bundle
    summary: Summary
    match_score: float
    """The door's threshold for this many residents."""
    listing: Listing
    unreadable: Mapping[Path, str]
    """The photos that were left out, and why."""


def _rate(results: Sequence[Result], counts: Callable[[Result], bool]) -> Rate:
    return Rate(sum(map(counts, results)), len(results))


def _says(event_type: EventType) -> Callable[[Result], bool]:
    """Under the visitor's own name, if they have one."""
    return lambda result: result.has(event_type, result.visit.resident)


def _is_unknown(result: Result) -> bool:
    return result.raised_unknown


def _is_misnamed(result: Result) -> bool:
    return bool(result.wrong_names)
