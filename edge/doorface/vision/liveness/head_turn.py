"""Watches one track for a turn of the head that no photo could fake. `docs/recognition.md` has the rules."""

import itertools
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from doorface.vision.liveness.parallax import Parallax, Reference, nose_place
from doorface.vision.liveness.screen import Surroundings
from doorface.vision.model.arrays import Floats
from doorface.vision.model.frame import Frame
from doorface.vision.model.liveness import Matches
from doorface.vision.model.timing import is_due
from doorface.vision.model.view import View

LOOK_INTERVAL_S = 0.05
MEMORY_S = 3.0
REPEAT_AFTER_S = 5.0
SCREEN_DISTRUST_S = 10.0

# Nose movements are in eye distances. The landmarks only nominate a pair of views.
# A small turn is the easier to fit, and a large one stands clearer of a small face's noise.
MIN_LANDMARK_SHIFT, AIMED_LANDMARK_SHIFTS = 0.12, (0.18, 0.28)
MIN_SHIFT = 0.1
MAX_MISMATCH = 0.15
MAX_STRETCH = 1.25
# Of the whole turn: the least that the middle view lies from either end, and the most that one step may bring.
MIN_HALF_SHARE, MAX_STEP_SHARE = 0.18, 0.65
MAX_PART_MISMATCH_SHARE = 0.9


@dataclass(eq=False)
class Glimpse:
    view: View
    time_s: float
    surroundings: Surroundings
    is_foreign: bool = False
    """It was read, and did not match the track's name."""
    step: Parallax | None = None
    """From the glimpse before."""

    @cached_property
    def nose(self) -> Floats:
        return nose_place(self.view)

    @cached_property
    def reference(self) -> Reference:
        return Reference(self.view)


class HeadTurn:
    def __init__(self) -> None:
        self._glimpses: deque[Glimpse] = deque()
        self._is_new = False
        self._looked_s = self._proven_s = self._screen_seen_s = -math.inf

    @property
    def was_proven(self) -> bool:
        return self._proven_s > -math.inf

    def wants_view(self, time_s: float, effort: float) -> bool:
        could_count = time_s >= self._earliest_proof_s - MEMORY_S
        return could_count and is_due(time_s, self._looked_s, LOOK_INTERVAL_S / effort)

    def observe(self, frame: Frame, view: View | None) -> None:
        self._looked_s = time_s = frame.time_s
        if not view:
            return
        self._is_new = True
        self._glimpses.append(Glimpse(view, time_s, Surroundings(frame.image, view.face.box)))
        while self._glimpses[0].time_s < time_s - MEMORY_S:
            self._glimpses.popleft()

    def proves(self, matches: Matches) -> bool:
        """Whether the newest glimpse completes a turn. `matches` is costly, so it is asked last."""
        is_new, self._is_new = self._is_new, False
        if not is_new or self._glimpses[-1].time_s < self._earliest_proof_s:
            return False
        turn = next(filter(_shows_depth, self._nominate()), None)
        if not turn:
            return False
        first, middle, last = turn[0], _middle(turn), turn[-1]
        for glimpse in (last, first, middle):
            glimpse.is_foreign = glimpse.is_foreign or not matches(glimpse.view, glimpse.time_s)
            if glimpse.is_foreign:
                return False
        self._glimpses.clear()
        if any(
            later.surroundings.has_bezel() or later.surroundings.moved_since(earlier.surroundings)
            for earlier, later in ((first, middle), (middle, last), (last, first))
        ):
            self._screen_seen_s = last.time_s
            return False
        self._proven_s = last.time_s
        return True

    @property
    def _earliest_proof_s(self) -> float:
        return max(self._proven_s + REPEAT_AFTER_S, self._screen_seen_s + SCREEN_DISTRUST_S)

    def _nominate(self) -> list[list[Glimpse]]:
        """Runs of three or more glimpses, from a promising start to the newest."""
        glimpses = list(self._glimpses)
        shifts = {
            index: shift
            for index, each in enumerate(glimpses[:-2])
            if not each.is_foreign and (shift := _apart(each.nose, glimpses[-1].nose)) >= MIN_LANDMARK_SHIFT
        }
        starts = {
            min((abs(shift - aim), index) for index, shift in shifts.items())[1]
            for aim in AIMED_LANDMARK_SHIFTS
            if shifts
        }
        return [glimpses[start:] for start in sorted(starts, reverse=True)]


def _apart(first: Floats, second: Floats) -> float:
    return float(np.linalg.norm(first - second))


def _middle(turn: Sequence[Glimpse]) -> Glimpse:
    halfway = (turn[0].nose + turn[-1].nose) / 2
    return min(turn[1:-1], key=lambda each: (each.is_foreign, _apart(each.nose, halfway)))


def _shows_depth(turn: Sequence[Glimpse]) -> bool:
    first, middle, last = turn[0], _middle(turn), turn[-1]
    direction = (last.nose - first.nose) / _apart(last.nose, first.nose)

    def is_deep(parallax: Parallax, sign: int) -> bool:
        fits = parallax.mismatch <= min(MAX_MISMATCH, parallax.sheet_mismatch) and parallax.stretch <= MAX_STRETCH
        return fits and sign * parallax.shift @ direction >= MIN_SHIFT

    # A fit that has gone astray seldom does so alike in both directions.
    whole = first.reference.compare(last.reference)
    if not is_deep(whole, 1) or not is_deep(last.reference.compare(first.reference), -1):
        return False

    # Two photos of one head differ in depth too, but nothing lies between them.
    def is_part(parallax: Parallax, least: float, most: float) -> bool:
        share = (parallax.shift @ direction) / (whole.shift @ direction)
        return bool(least <= share <= most) and parallax.mismatch <= MAX_PART_MISMATCH_SHARE * whole.sheet_mismatch

    halves = (start.reference.compare(end.reference) for start, end in ((first, middle), (middle, last)))
    if not all(is_part(half, MIN_HALF_SHARE, 1) for half in halves):
        return False
    for earlier, later in itertools.pairwise(turn):
        later.step = later.step or earlier.reference.compare(later.reference)
        if abs(later.step.shift @ direction) > MAX_STEP_SHARE * (whole.shift @ direction):
            return False
    return True
