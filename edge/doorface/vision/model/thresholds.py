"""The levels at which a profile accepts a view, a name or a stranger."""

import math
from dataclasses import dataclass, replace

from doorface.vision.model.view import ViewLimits

# Between strangers, each such step about halves the chance of a false match.
RISE_PER_DOUBLING = 0.02
SMALL_HOUSEHOLD = 4


@dataclass(frozen=True)
class Thresholds:
    """Scores run from about 0 for a stranger to 1 for an enrolled picture. `docs/recognition.md` has the rules."""

    new_track_confidence: float
    readable: ViewLimits
    """What a view must meet to count towards a name."""
    clear: ViewLimits
    """What it must meet to show that someone is not a resident."""
    oblique: ViewLimits
    """The same, where the view is far from every resident: a turned head costs a resident only so much."""
    enrolled: ViewLimits
    """What it must meet to enter a manifold. Poor views of different people resemble each other."""
    match_score: float
    """Views above it count for a name, and views below it against."""
    decisive_lead: float
    """A view counts no more for being further than this from `match_score`, so one view never names anyone."""
    rival_margin: float
    """The lead over the next resident without which a view counts against both."""
    stranger_score: float
    reject_score: float
    """Below it, a view is so far from everybody that fewer of them, further apart, make a stranger."""
    same_person_likeness: float
    """The cosine between two groups of views above which enrolment takes them for one person."""
    other_person_likeness: float
    """The cosine with a track's earlier views below which a view shows someone else."""

    def raised(self, doublings: float) -> "Thresholds":
        """For a stranger who has had this many doublings of the usual number of chances."""
        return replace(self, match_score=self.match_score + RISE_PER_DOUBLING * doublings)

    def for_household(self, residents: int) -> "Thresholds":
        """Every resident is another chance to resemble somebody."""
        return self.raised(math.log2(max(1, residents / SMALL_HOUSEHOLD)))
