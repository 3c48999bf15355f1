"""Adds up what the checks have found on one track."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from doorface.vision.liveness.look import Look
from doorface.vision.liveness.rules import DOUBT_S, MEMORY_S, Margins, Rule, are_met, margins_of


@dataclass(frozen=True, eq=False)
class Finding:
    """What one check found, and the views that it rests on."""

    looks: tuple[Look, ...]
    margins: Margins

    @property
    def time_s(self) -> float:
        return min(look.time_s for look in self.looks)


@dataclass
class Evidence:
    """It does not ask where a finding came from, so another source only has to add its own."""

    pairs: list[Finding] = field(default_factory=list)
    """Of two views between which the face's relief has moved."""
    checks: list[Finding] = field(default_factory=list)
    """Of the surroundings, oldest first."""
    old_pairs: list[tuple[float, Margins]] = field(default_factory=list)
    """The times and margins of pairs that no longer count for the track, but may count against it."""

    def age(self, time_s: float) -> None:
        self.old_pairs += [(pair.time_s, pair.margins) for pair in self.pairs if pair.time_s < time_s - MEMORY_S]
        self.old_pairs = [old for old in self.old_pairs if old[0] >= time_s - DOUBT_S]
        self.pairs = [pair for pair in self.pairs if pair.time_s >= time_s - MEMORY_S]
        self.checks = [check for check in self.checks if check.time_s >= time_s - MEMORY_S]

    def without(self, looks: Collection[Look]) -> "Evidence":
        """What is left if these views count for nothing. A failed check counts, whomever it showed."""
        pairs = [pair for pair in self.pairs if not any(look in looks for look in pair.looks)]
        checks = [check for check in self.checks if check.looks[0] not in looks or not are_met(check.margins)]
        return replace(self, pairs=pairs, checks=checks)

    @property
    def looks(self) -> set[Look]:
        """The views that a proof would rest on."""
        passed = [check for check in self.checks if are_met(check.margins)]
        return {look for each in (*self.pairs, *passed[-round(Rule.CHECKS.limit) :]) for look in each.looks}

    @property
    def margins(self) -> Margins:
        return {**self.depth, **self.surroundings}

    @property
    def depth(self) -> Margins:
        used: set[Look] = set()
        for pair in self.pairs:
            if used.isdisjoint(pair.looks):
                used.update(pair.looks)
        recent = [pair.margins for pair in self.pairs]
        lately, overall = _means(recent), _means([*recent, *(margins for _, margins in self.old_pairs)])
        return {Rule.PAIRS: Rule.PAIRS.margin(len(used) / 2)} | {r: min(lately[r], overall[r]) for r in lately}

    @property
    def surroundings(self) -> Margins:
        passed = [are_met(check.margins) for check in self.checks]
        share = fmean(passed or [0])
        return margins_of({Rule.CHECKS: sum(passed), Rule.CHECKS_SHARE: share, Rule.LATEST_CHECKS: sum(passed[-2:])})


def _means(findings: Sequence[Margins]) -> Margins:
    return {rule: fmean([margins[rule] for margins in findings]) for rule in findings[0]} if findings else {}
