"""Follows a face's relief through one camera's views, and finds the pairs of views between which the head turned."""

import bisect
from collections.abc import Collection, Iterator
from itertools import islice, pairwise
from statistics import median

import numpy as np

from doorface.vision.liveness.depth import pair_of
from doorface.vision.liveness.evidence import Finding
from doorface.vision.liveness.look import Look
from doorface.vision.liveness.parallax import Parallax
from doorface.vision.liveness.rules import Rule
from doorface.vision.model.arrays import Floats

# Each view is compared with this many before it. Such small steps are the surest to fit.
LINKED_VIEWS = 3
# Each view is paired with those that lie at about these multiples of the least turn. A small turn is the easier
# to fit, and a large one stands clearer of noise.
AIMED_TURNS = (1.0, 1.4, 2.0, 2.8)
# Two views are different pictures if the relief has moved by this many eye distances.
DISTINCT_SHIFT = 0.014
# In `Parallax.squeeze`. A head narrows this much only in a turn that is too large to fit, so it is a sheet's mark.
SHEET_SQUEEZE = 0.18


class HeadTurn:
    """Views may be added in any order, so that the approach can be worked through after the name."""

    def __init__(self) -> None:
        self._looks: list[Look] = []
        self._unpaired: list[Look] = []
        self._positions: dict[Look, Floats] = {}

    @property
    def strays(self) -> set[Look]:
        """The views that no chain of good fits joins to the newest. They may be of anything."""
        return set(self._looks) - self._positions.keys()

    def add(self, look: Look) -> None:
        bisect.insort(self._looks, look, key=lambda each: each.time_s)
        self._unpaired.append(look)

    def remove(self, looks: Collection[Look]) -> None:
        self._looks = [look for look in self._looks if look not in looks]
        self._unpaired = [look for look in self._unpaired if look not in looks]
        self._positions = {look: position for look, position in self._positions.items() if look not in looks}

    def forget_before(self, time_s: float) -> None:
        self.remove([look for look in self._looks if look.time_s < time_s])

    def new_pairs(self, strictness: float) -> Iterator[Finding]:
        """Places all views anew, and pairs up each that has not had its turn."""
        self._positions = _positions(self._looks)
        for look in [each for each in self._unpaired if each in self._positions]:
            yield from self._pairs_of(look, strictness)
            self._unpaired.remove(look)

    def pictures(self) -> list[Look]:
        """Views that all differ from each other in depth, up to as many as are asked for."""
        found: list[Look] = []
        differing = (look for look in reversed(self._positions) if all(self._differ(o, look) for o in reversed(found)))
        for look in islice(differing, round(Rule.PICTURES.limit)):
            found.append(look)
        return found

    @property
    def flex(self) -> float:
        return median([later.since(earlier).squeeze for earlier, later in pairwise(self._looks)] or [0])

    @property
    def seems_flat(self) -> bool:
        """Whether the face has narrowed as a turning sheet does, with no movement of its relief."""
        looks = list(self._positions)
        change = looks[-1].since(looks[len(looks) // 2])
        is_clear = change.mismatch < Rule.FIT.limit / 2
        return is_clear and change.squeeze > SHEET_SQUEEZE * 0.75 and change.length < Rule.TURN.limit / 2

    def _pairs_of(self, look: Look, strictness: float) -> Iterator[Finding]:
        others = [other for other in self._positions if other not in self._unpaired]
        offsets = np.array(list(self._positions.values())) - self._positions[look]
        turns = {other: self._distance(look, other) / strictness for other in others}
        far = [other for other in others if Rule.TURN.allows(turns[other])]
        aimed = (min(far, key=lambda other: abs(turns[other] - aim * Rule.TURN.limit)) for aim in AIMED_TURNS)
        for other in dict.fromkeys(aimed if far else ()):
            whole = self._positions[other] - self._positions[look]
            # Two photos of one head differ in depth too, but no views lie between them.
            gap = np.diff(np.sort((offsets @ whole / (whole @ whole + 1e-12)).clip(0, 1))).max()
            if not (Rule.GRADUAL.allows(gap) and _fits(direct := look.since(other))):
                continue
            # The steps between the two must add up to a turn in the same direction.
            by_steps = -whole @ direct.shift / (direct.length + 1e-9)
            if Rule.TURN.allows(by_steps / strictness) and (pair := pair_of(look, other, strictness)):
                yield pair

    def _differ(self, later: Look, earlier: Look) -> bool:
        change = later.since(earlier)
        if not _fits(change):
            return self._distance(later, earlier) >= AIMED_TURNS[-1] * Rule.TURN.limit
        return change.length >= DISTINCT_SHIFT

    def _distance(self, first: Look, second: Look) -> float:
        return float(np.hypot(*(self._positions[first] - self._positions[second])))


def _positions(looks: list[Look]) -> dict[Look, Floats]:
    """The relief's (2,) position in each view that is joined to the newest, oldest first, from an arbitrary origin.

    It is the weighted least-squares fit to the steps between neighbouring views.
    """
    weights, steps = np.zeros((len(looks), len(looks))), np.zeros((len(looks), len(looks), 2))
    joined = {len(looks) - 1}
    for later in reversed(range(len(looks))):
        for earlier in range(max(0, later - LINKED_VIEWS), later) if later in joined else ():
            step = looks[later].since(looks[earlier])
            if _fits(step):
                joined.add(earlier)
                # The offset keeps the weight of two identical views finite.
                weights[later, earlier] = weights[earlier, later] = 1 / (step.mismatch + 0.002)
                steps[later, earlier], steps[earlier, later] = step.shift, -step.shift
    laplacian = np.diag(weights.sum(axis=1) + 1e-4) - weights
    positions = np.linalg.solve(laplacian, np.einsum("ij,ijk->ik", weights, steps))
    return {looks[index]: positions[index] for index in sorted(joined)}


def _fits(parallax: Parallax) -> bool:
    return Rule.FIT.allows(parallax.mismatch) and parallax.squeeze <= SHEET_SQUEEZE
