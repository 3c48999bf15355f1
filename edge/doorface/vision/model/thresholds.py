"""The levels at which a profile accepts a view, a name or a stranger."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from doorface.vision.model.calibration import Calibration
from doorface.vision.model.view import ViewLimits

# Between strangers, each such step about halves the chance of a false match.
RISE_PER_DOUBLING = 0.02


@dataclass(frozen=True)
class Thresholds:
    """Scores run from about 0 for a stranger to 1 for an enrolled picture. See `docs/reference/recognition.md`."""

    new_track_confidence: float
    readable: ViewLimits
    """What a view must meet to count towards a name."""
    clear: ViewLimits
    """What it must meet to show that someone is not a resident."""
    oblique: ViewLimits
    """The same, for a view that is far from every resident. Turning lowers a resident's score, but not that far."""
    enrolled: ViewLimits
    """What it must meet to enter a manifold. Poor views of different people resemble each other."""
    match_score: float
    """Views above it count for a name, and views below it against."""
    decisive_lead: float
    """A view counts no more for being further than this from `match_score`, so one view never names anyone."""
    rival_margin: float
    """The lead over the next resident without which a view counts against both."""
    stranger_score: float
    """A track whose clear views stay under it, on average, is a stranger's."""
    reject_score: float
    """Below it, a view is so far from everybody that fewer of them, further apart, make a stranger."""
    same_person_likeness: float
    """The cosine between two groups of views above which enrolment takes them for one person."""
    other_person_likeness: float
    """The cosine with a track's earlier views below which a view shows someone else."""
    small_household: int = 4
    """The number of residents up to which `match_score` holds."""
    calibration: Calibration | None = None
    """What turns a likeness into the score that these levels apply to. Without one, the two are the same."""

    @cached_property
    def comparable(self) -> ViewLimits:
        """What a view must meet to uphold or end a name that was given."""
        return replace(self.readable, min_size_px=0, max_yaw_deg=90)

    def raised(self, doublings: float) -> "Thresholds":
        """The thresholds for a stranger who has had 2 ** `doublings` times the usual chances of a false match."""
        return replace(self, match_score=self.match_score + RISE_PER_DOUBLING * doublings) if doublings else self

    def for_household(self, residents: int) -> "Thresholds":
        """The thresholds for this many residents, since each is another chance of a false match."""
        return self.raised(math.log2(max(1, residents / self.small_household)))
