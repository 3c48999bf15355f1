"""The rules behind `authenticated`, each with its limit. See `docs/reference/liveness.md`."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

# Evidence counts for a track for the first time, and against it for the second, so that waiting for luck fails.
MEMORY_S, DOUBT_S = 3.0, 10.0
REPEAT_AFTER_S = 5.0
# After repeated failures, `Rule.TURN` asks for this many times as much. Nothing else changes a limit.
RAISED_STRICTNESS = 1.5
# By how much two cameras' times for one moment may differ.
MAX_LAG_S = 0.15


@dataclass(frozen=True, eq=False)
class Limit:
    value: float
    is_upper: bool = False


class Rule(Enum):
    """Lengths are in eye distances."""

    # A pair of views counts only if it meets these.
    TURN = Limit(0.036)
    """How far the face's relief has moved, by the least of the ways to measure it."""
    FIT = Limit(0.22, is_upper=True)
    """The mismatch that is left after one view is warped onto the other."""
    GRADUAL = Limit(0.75, is_upper=True)
    """The largest share of the turn that no view fills."""

    # The pairs that count must meet these on average, so that a few lucky ones prove nothing.
    RELIEF = Limit(0.044)
    """The share of a sheet's mismatch that the relief explains. Glare and blur move it too, but explain little."""
    GLARE = Limit(0.12, is_upper=True)
    """The mismatch of the nose alone. A streak of glare can pass for a nose that moves."""
    SQUEEZE = Limit(2.0, is_upper=True)
    """How much the face narrows for each eye distance of relief. A sheet must turn much further than a head."""
    FOLD = Limit(0.65)
    """The share of the movement that remains if the sheet may have upright creases."""
    ROLL = Limit(0.4)
    """The same, for level creases."""
    LANDMARKS = Limit(0.18)
    """The share of the movement that the detector's landmarks show too. They are easily fooled, but in other ways."""

    # The track must meet these.
    PAIRS = Limit(4)
    """The number of pairs that count and have no view in common."""
    FLEX = Limit(0.05, is_upper=True)
    """How much the face typically narrows or widens from one view to the next. A sheet is flexed, and a head is not."""
    PICTURES = Limit(7)
    """The number of views that all differ in depth. A series of stills gives no more than it has stills."""
    SAME_FACE = Limit(1)
    """The share of all those views that show the person who was named."""

    # A check of the surroundings passes if it meets one of these, as the scene's state decides.
    OUTLINE = Limit(35)
    """The degrees over which the known scene comes up to the head, along a line that is not straight."""
    BACKDROP = Limit(0.4)
    """With someone in view from the very first start: the share of what is round the head that has stayed in place."""

    # Where `OUTLINE` fails, a check passes all the same if it meets all of these.
    SHADE = Limit(0.72)
    """The share of a ring round the head that differs from the scene only as a soft shadow would make it."""
    DAPPLE = Limit(0.8)
    """The length of those shadows' edges, in face sizes for each face's area."""
    STRAIGHT_EDGE = Limit(0.6, is_upper=True)
    """The length of the longest new, sharp and straight edge in the frame, in face sizes."""

    # The track's checks of the surroundings must meet these.
    CHECKS = Limit(2)
    """The number that passed."""
    CHECKS_SHARE = Limit(0.5)
    """The share that passed."""
    LATEST_CHECKS = Limit(1)
    """The number of the latest two that passed."""
    BEZEL = Limit(0.9, is_upper=True)
    """How complete the most complete rectangle round the head is."""

    # With a second camera, these take the place of the rules for a turn, and `PAIRS` must come in a row.
    # See `docs/reference/second-camera.md`. A pair of the two cameras' views counts only if it meets these.
    DISPARITY = Limit(0.0155)
    """How far the nose stands out of the face's plane, between the two views."""
    OTHER_MOMENTS = Limit(0.0125)
    """The same, at its least if either view is taken a little sooner or later. A screen can change its pose."""

    # The pairs that count must meet these on average.
    CREASES = Limit(0.4)
    """The share of the disparity that remains if the sheet may be bent or creased, in any one direction."""
    HEAD_SHAPE = Limit(0.27)
    """The correlation of what then remains with the shape of a head."""
    CROSS = Limit(0.1)
    """The share that remains if the sheet may have both upright and level creases, as a pyramid has."""

    # The track must meet these.
    ONE_FACE = Limit(0.65)
    """The cosine between the two views' features. A look-alike who matches the name falls far short of it."""
    WATCHED = Limit(0.95)
    """The seconds for which both cameras have followed the face."""
    SWAY = Limit(0.01)
    """How far it has moved. Two photos on stands agree in that neither does."""
    IN_STEP = Limit(0.07, is_upper=True)
    """The share of that movement in which the cameras differ. More is allowed the longer they have watched."""

    @property
    def limit(self) -> float:
        return self.value.value

    def margin(self, measured: float) -> float:
        """By what share of its limit the rule is met: 0 at the limit, and below 0 where it is broken."""
        excess = float(measured) / self.limit - 1
        return -excess if self.value.is_upper else excess

    def allows(self, measured: float) -> bool:
        return self.margin(measured) >= 0


Margins = Mapping[Rule, float]


def margins_of(measured: Mapping[Rule, float]) -> Margins:
    return {rule: rule.margin(value) for rule, value in measured.items()}


def are_met(margins: Margins) -> bool:
    return all(margin >= 0 for margin in margins.values())
