"""Fits one solid head to all of a track's recent views. `docs/reference/liveness.md` has the rules."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from doorface.vision.liveness.parallax import Parallax, Patch
from doorface.vision.model.arrays import Floats
from doorface.vision.model.view import View

# Each view is compared with this many before it. Such small steps are the surest to fit.
LINKED_VIEWS = 3
MAX_LINK_MISMATCH, MAX_PAIR_MISMATCH = 0.15, 0.2
MAX_STRETCH = 1.2
# Keeps the weight of two near-identical views finite.
MISMATCH_OFFSET = 0.002

# Nose movements are in eye distances.
MIN_SHIFT, MIN_DEPTH_SHARE = 0.05, 0.04
# Of these, what must remain in the opposite direction of comparison, and against a tightly bent sheet.
CONFIRMING_SHARE = 0.8
# Glare on a print wipes out the nose, which a fit may take for its movement.
MAX_NOSE_MISMATCH = 0.1
# As multiples of the least shift. A small turn is the easier to fit, and a large one stands clearer of noise.
AIMED_SHIFTS = (1.2, 1.5, 1.9, 2.4, 3.0)
MAX_GAP_SHARE = 0.45

# What makes two views different pictures.
MIN_DISTINCT_SHIFT = 0.015
MIN_DISTINCT_MISMATCH = 0.01
MIN_DISTINCT_NOISE_RATIO = 2.0
# A sharp, steady face differs from view to view by little but its depth.
CLEAR_SHIFT, CLEAR_DEPTH_SHARE = 0.02, 0.25
FAR_APART_SHIFT = 0.15

FLAT_STRETCH, FLAT_SHIFT = 1.15, 0.03


@dataclass(eq=False)
class Node:
    """A view in the fit."""

    view: View
    time_s: float
    position: Floats = field(default_factory=lambda: np.zeros(2))
    """The nose's, in eye distances, from an arbitrary origin."""
    _compared: "WeakKeyDictionary[Node, Parallax]" = field(default_factory=WeakKeyDictionary)

    @cached_property
    def patch(self) -> Patch:
        return Patch(self.view)

    def since(self, other: "Node") -> Parallax:
        if other.time_s > self.time_s:
            return other.since(self).reversed()
        if other not in self._compared:
            self._compared[other] = self.patch.since(other.patch)
        return self._compared[other]

    def distance(self, other: "Node") -> float:
        return float(np.linalg.norm(self.position - other.position))


class DepthFit:
    """The nose's position in every view, by weighted least squares over the steps between neighbours.

    `nodes` keeps the views that an unbroken chain of good fits joins to the newest.
    """

    def __init__(self, nodes: Sequence[Node]) -> None:
        weights, shifts = np.zeros((len(nodes), len(nodes))), np.zeros((len(nodes), len(nodes), 2))
        joined, mismatches = {len(nodes) - 1}, np.ones(len(nodes))
        for later in reversed(range(len(nodes))):
            for earlier in range(max(0, later - LINKED_VIEWS), later) if later in joined else ():
                step = nodes[later].since(nodes[earlier])
                if _fits(step, MAX_LINK_MISMATCH):
                    joined.add(earlier)
                    weights[later, earlier] = weights[earlier, later] = 1 / (step.mismatch + MISMATCH_OFFSET)
                    shifts[later, earlier], shifts[earlier, later] = step.shift, -step.shift
                    mismatches[later] = min(mismatches[later], step.mismatch)
        laplacian = np.diag(weights.sum(axis=1) + 1e-4) - weights
        positions = np.linalg.solve(laplacian, np.einsum("ij,ijk->ik", weights, shifts))
        for node, position in zip(nodes, positions, strict=True):
            node.position = position
        self.nodes = [nodes[index] for index in sorted(joined)]
        self.bent_pairs = 0
        """How many pairs have seemed deep to `partner`, until a tightly bent sheet explained them."""
        # The closest neighbours differ by little but the camera's noise.
        self._noise = float(np.sort(mismatches[sorted(joined)])[len(joined) // 8])

    def partner(self, node: Node, earlier: Sequence[Node], strictness: float) -> Node | None:
        """A view from which the head has turned to `node`, by the fit and by a direct comparison too."""
        least = MIN_SHIFT * strictness
        if not (far := [other for other in earlier if node.distance(other) >= least]):
            return None
        distances = np.array([node.distance(other) for other in far])
        tried = dict.fromkeys(far[int(np.abs(distances - aim * least).argmin())] for aim in AIMED_SHIFTS)
        for other in tried:
            if self._is_gradual(other, node) and _is_deep(other, node, strictness):
                if _shows(
                    node.patch.since(other.patch, tight_bends=True), node.since(other), strictness * CONFIRMING_SHARE
                ):
                    return other
                self.bent_pairs += 1
        return None

    def distinct(self, counts: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
        """Views that all show different pictures. A series of stills gives no more than it has stills."""
        found: list[Node] = []
        for node in reversed(self.nodes):
            if all(self._differ(node, other) for other in reversed(found)) and counts(node):
                found.append(node)
                yield node

    @property
    def is_flat(self) -> bool:
        """Whether the face has been squeezed as a turning sheet is, with no movement of the nose."""
        whole = self.nodes[-1].since(self.nodes[len(self.nodes) // 2])
        return whole.stretch > FLAT_STRETCH and whole.length < FLAT_SHIFT and whole.mismatch < MAX_LINK_MISMATCH

    def _is_gradual(self, start: Node, end: Node) -> bool:
        """Two photos of one head differ in depth too, but no views lie between them."""
        whole = end.position - start.position
        shares = np.array([node.position - start.position for node in self.nodes]) @ whole / (whole @ whole)
        return bool(np.diff(np.sort(shares.clip(0, 1))).max() <= MAX_GAP_SHARE)

    def _differ(self, first: Node, second: Node) -> bool:
        change = first.since(second)
        if not _fits(change, MAX_PAIR_MISMATCH):
            return first.distance(second) >= FAR_APART_SHIFT
        if change.length >= CLEAR_SHIFT and change.depth_share >= CLEAR_DEPTH_SHARE:
            return True
        least_mismatch = max(MIN_DISTINCT_MISMATCH, MIN_DISTINCT_NOISE_RATIO * self._noise)
        return change.length >= MIN_DISTINCT_SHIFT and change.mismatch >= least_mismatch


def _is_deep(start: Node, end: Node, strictness: float) -> bool:
    turn = end.since(start)
    # A fit that has gone astray seldom agrees with the steps between, or goes astray alike in both directions.
    return bool(
        _fits(turn, MAX_PAIR_MISMATCH)
        and turn.nose_mismatch <= MAX_NOSE_MISMATCH
        and _shows(turn, turn, strictness)
        and (end.position - start.position) @ turn.shift >= strictness * MIN_SHIFT * turn.length
        and _shows(start.patch.since(end.patch).reversed(), turn, strictness * CONFIRMING_SHARE)
    )


def _shows(parallax: Parallax, turn: Parallax, share: float) -> bool:
    """Whether the nose has moved by this share of what is asked, in the direction of the turn."""
    is_large = parallax.shift @ turn.shift > share * MIN_SHIFT * turn.length
    return bool(is_large and parallax.depth_share >= share * MIN_DEPTH_SHARE)


def _fits(parallax: Parallax, max_mismatch: float) -> bool:
    return parallax.mismatch <= max_mismatch and parallax.stretch <= MAX_STRETCH
