"""Watches one track for a turn of the head that no photo could fake. `docs/reference/liveness.md` has the rules."""

import math
from collections.abc import Iterator
from itertools import chain, islice

from doorface.vision.liveness.depth import DepthFit, Node
from doorface.vision.model.liveness import Matches
from doorface.vision.model.timing import is_due
from doorface.vision.model.view import View

VIEW_INTERVAL_S = 0.05
MEMORY_S = 3.0
REPEAT_AFTER_S = 5.0
# Pairs of views that each show the turn, with no view in common, so that one bad view proves nothing.
PAIRS = 3
# In eye distances, for each of those pairs on average.
MIN_LANDMARK_SHIFT = 0.02
DISTINCT_VIEWS = 7
# A folded photo gives pair after pair that a bent sheet explains, and in the end a few by luck that it does not.
# So each such pair beyond the first few raises what is asked, up to a limit that a good turn still meets.
FREE_BENT_PAIRS, STRICTNESS_PER_BENT_PAIR, MAX_BENT_STRICTNESS = 10, 0.07, 1.8


class HeadTurn:
    def __init__(self) -> None:
        self._nodes: list[Node] = []
        self._pairs: list[tuple[Node, Node]] = []
        self._looked_s = self._fitted_s = self._proven_s = -math.inf
        self._bent_pairs = 0
        self.seems_flat = False

    def wants_view(self, time_s: float, effort: float) -> bool:
        could_count = time_s >= self._proven_s + REPEAT_AFTER_S - MEMORY_S
        return could_count and is_due(time_s, self._looked_s, VIEW_INTERVAL_S / effort)

    def observe(self, view: View | None, time_s: float) -> None:
        self._looked_s = time_s
        self._nodes = [node for node in self._nodes if node.time_s >= time_s - MEMORY_S]
        if view:
            self._nodes.append(Node(view, time_s))

    def proves(self, matches: Matches, strictness: float = 1.0) -> bool:
        if not self._nodes or self._looked_s < self._proven_s + REPEAT_AFTER_S:
            return False
        newest = self._nodes[-1]
        if newest.time_s < self._looked_s or newest.time_s == self._fitted_s:
            return False
        fit = DepthFit(self._nodes)
        raised = 1 + STRICTNESS_PER_BENT_PAIR * (self._bent_pairs - FREE_BENT_PAIRS)
        strictness = max(strictness, min(raised, MAX_BENT_STRICTNESS))
        self._pair_up(fit, strictness)
        self._bent_pairs += fit.bent_pairs
        if len(self._pairs) < PAIRS:
            self.seems_flat = self.seems_flat or fit.is_flat
            return False
        turns = [end.since(start) for end, start in self._pairs]
        by_landmarks = sum(turn.landmark_shift @ turn.shift / turn.length for turn in turns)
        if by_landmarks < PAIRS * MIN_LANDMARK_SHIFT * strictness:
            return False
        if not _are_enough(fit.distinct()):
            return False
        # Matching is the costly part, so it comes last.
        for node in (newest, *chain(*self._pairs[-PAIRS:])):
            if not matches(node.view, node.time_s):
                self._nodes.remove(node)
                return False
        if not _are_enough(fit.distinct(lambda node: matches(node.view, node.time_s))):
            return False
        self._nodes, self._pairs, self._proven_s, self._bent_pairs = [], [], newest.time_s, 0
        return True

    def _pair_up(self, fit: DepthFit, strictness: float) -> None:
        self._pairs = [pair for pair in self._pairs if set(pair) <= set(fit.nodes)]
        for index, node in enumerate(fit.nodes):
            if node.time_s > self._fitted_s:
                paired = set(chain(*self._pairs))
                if partner := fit.partner(node, [each for each in fit.nodes[:index] if each not in paired], strictness):
                    self._pairs.append((node, partner))
        self._fitted_s = fit.nodes[-1].time_s


def _are_enough(distinct: Iterator[Node]) -> bool:
    return len(list(islice(distinct, DISTINCT_VIEWS))) == DISTINCT_VIEWS
