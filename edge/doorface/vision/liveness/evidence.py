"""Adds up what the checks have found on one track."""

from collections.abc import Collection
from dataclasses import dataclass
from statistics import fmean

from doorface.vision.liveness.look import Look
from doorface.vision.liveness.rules import Margins, Rule, are_met, margins_of


@dataclass(frozen=True, eq=False)
class Finding:
    """What one check found, and the views that it rests on."""

    looks: tuple[Look, ...]
    margins: Margins


class Evidence:
    """It does not ask where a finding came from, so another source only has to add its own."""

    def __init__(self) -> None:
        self.pairs: list[Finding] = []
        """Of two views between which the face's relief has moved."""
        self.checks: list[Finding] = []
        """Of the surroundings, oldest first."""

    def forget_before(self, time_s: float) -> None:
        self.pairs, self.checks = (
            [each for each in findings if all(look.time_s >= time_s for look in each.looks)]
            for findings in (self.pairs, self.checks)
        )

    def without(self, looks: Collection[Look]) -> "Evidence":
        """What is left if these views count for nothing. A failed check counts whomever it showed."""
        rest = Evidence()
        rest.pairs = [pair for pair in self.pairs if not any(look in looks for look in pair.looks)]
        rest.checks = [each for each in self.checks if each.looks[0] not in looks or not are_met(each.margins)]
        return rest

    @property
    def looks(self) -> set[Look]:
        """The views that a proof would rest on."""
        passed = [check for check in self.checks if are_met(check.margins)]
        return {look for each in (*self.pairs, *passed[-round(Rule.CHECKS.limit) :]) for look in each.looks}

    @property
    def margins(self) -> Margins:
        used: set[Look] = set()
        for pair in self.pairs:
            if used.isdisjoint(pair.looks):
                used.update(pair.looks)
        passed = [are_met(check.margins) for check in self.checks]
        totals = {
            Rule.PAIRS: len(used) / 2,
            Rule.CHECKS: sum(passed),
            Rule.CHECKS_SHARE: fmean(passed or [0]),
            Rule.LATEST_CHECKS: sum(passed[-2:]),
        }
        rules = self.pairs[0].margins if self.pairs else ()
        return {**{rule: fmean(pair.margins[rule] for pair in self.pairs) for rule in rules}, **margins_of(totals)}
