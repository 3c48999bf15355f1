"""The verdict on one track: scores and times in, events out."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from doorface.vision.decide.evidence import NameEvidence, support
from doorface.vision.model.arrays import Floats
from doorface.vision.model.events import Event, EventType, Person, Reason
from doorface.vision.model.manifold import unit
from doorface.vision.model.thresholds import Thresholds
from doorface.vision.model.timing import is_due

URGENT_INTERVAL_S = 0.1
UNPROMISING_INTERVAL_S = 0.4
RECHECK_INTERVAL_S = 1.0
STRANGER_RECHECK_INTERVAL_S = 1.5
UNREADABLE_AFTER_S = 10.0
# A resident has the odd bad moment, so a stranger must fail for a while; one who has gone can show no more.
STRANGER_VIEWS = 4
STRANGER_SPAN_S = 0.8
DEPARTED_STRANGER_VIEWS = 3
# A view that is oblique but not clear counts half.
REJECTING_VIEWS = 2
RECENT_VIEWS = 12
CONTRADICTING_VIEWS = 3
# A view that is merely a poor match counts for less: residents frown, blink and rub their eyes.
POOR_MATCH_WEIGHT = 0.375
APPEARANCE_KEPT_PER_VIEW = 0.8


@dataclass(frozen=True, eq=False)
class Match:
    """A readable view. `flaw` is what keeps it from being a clear one."""

    features: Floats
    scores: Floats
    flaw: Reason | None = None
    stranger_score: float = -math.inf
    """The likeness to the nearest face that was marked as nobody's."""
    is_oblique: bool = False


class Verdict:
    def __init__(
        self,
        track: int,
        people: Sequence[Person],
        thresholds: Thresholds,
        time_s: float,
        min_scores: Sequence[float] = (),
    ) -> None:
        self._min_scores = np.array(min_scores or [-math.inf] * len(people))
        self._track = track
        self._people = people
        self._thresholds = thresholds.for_household(len(people))
        self._started_s = time_s
        self._looked_s = -math.inf
        self._evidence = NameEvidence(self._min_scores, self._thresholds)
        self._named: int | None = None
        self._said_unknown = False
        self._score: float | None = None
        self._clear_views: deque[tuple[float, float]] = deque(maxlen=RECENT_VIEWS)  # time, best score
        self._flaws: Counter[Reason | None] = Counter()
        self._appearance: Floats | None = None
        self._contradictions = 0.0
        self._is_unpromising = self._came_near = False
        self._distant_views: deque[tuple[float, float]] = deque(maxlen=RECENT_VIEWS)  # time, weight

    @property
    def person(self) -> Person | None:
        return None if self._named is None else self._people[self._named]

    @property
    def is_decided(self) -> bool:
        return self._named is not None or self._said_unknown

    @property
    def may_be_resident(self) -> bool:
        return self._named is not None or self._evidence.favours_someone

    @property
    def may_be_rejected(self) -> bool:
        return not self.is_decided and not self._came_near

    @property
    def is_contradicted(self) -> bool:
        """The track now follows someone else, and must end."""
        return self._contradictions >= CONTRADICTING_VIEWS

    def withdraw(self) -> None:
        """The name is no longer one that the door may give."""
        self._contradictions = CONTRADICTING_VIEWS

    def wants_view(self, time_s: float, effort: float = 1.0) -> bool:
        return is_due(time_s, self._looked_s, self._interval_s() / effort)

    def _interval_s(self) -> float:
        if self._named is not None:
            return URGENT_INTERVAL_S if self._contradictions else RECHECK_INTERVAL_S
        if self._contradictions or self._evidence.favours_someone:
            return URGENT_INTERVAL_S
        if self._said_unknown:
            return STRANGER_RECHECK_INTERVAL_S if self._is_unpromising else RECHECK_INTERVAL_S
        return UNPROMISING_INTERVAL_S if self._is_unpromising else URGENT_INTERVAL_S

    def note_unreadable(self, flaw: Reason, time_s: float) -> None:
        self._looked_s = time_s
        self._flaws[flaw] += 1

    def note_distance(self, match: Match, time_s: float) -> None:
        """Takes from a view only whether it is far from everybody, which even one unfit for a name can show."""
        self._is_unpromising = match.scores.max(initial=-1) < self._thresholds.reject_score
        self._came_near |= not self._is_unpromising
        if match.flaw is None or match.is_oblique:
            self._distant_views.append((time_s, 0.5 if match.flaw else 1))

    def weigh(self, match: Match, time_s: float) -> None:
        self._looked_s = time_s
        self._flaws[match.flaw] += 1
        if doubt := self._doubt(match):
            self._contradictions += 0 if match.flaw else doubt
            # A name may follow `unknown`, but a settled name takes no more evidence from a doubtful view.
            if self._named is not None:
                return
        else:
            self._contradictions = 0
            self._remember(match)
        self._evidence.add(match.scores, match.stranger_score)
        self.note_distance(match, time_s)
        self._score = float(match.scores.max(initial=0) if self._named is None else match.scores[self._named])
        if match.flaw is None:
            is_marked = match.stranger_score > self._score
            self._clear_views.append((time_s, min(0.0, self._score) if is_marked else self._score))

    def announce(self, time_s: float) -> list[Event]:
        """Whatever has become true and has not been said."""
        if self._named is None and self._evidence.proven is not None:
            self._named, self._contradictions = self._evidence.proven, 0
            return [self._event(EventType.RECOGNIZED)]
        if self.is_decided:
            return []
        if self._is_stranger(STRANGER_VIEWS, STRANGER_SPAN_S) or self._is_rejected():
            return [self._say_unknown(None)]
        if time_s - self._started_s >= UNREADABLE_AFTER_S:
            return [self._say_unknown(self._obstacle())]
        return []

    def is_matched_by(self, match: Match) -> bool:
        """Whether this one view, taken alone, speaks for the track's name."""
        if self._named is None or self._contradictions:
            return False
        return bool(support(match.scores, self._thresholds, match.stranger_score, self._min_scores)[self._named] > 0)

    def authenticate(self) -> Event:
        return self._event(EventType.AUTHENTICATED)

    def close(self) -> list[Event]:
        events = []
        if not self.is_decided and self._is_stranger(DEPARTED_STRANGER_VIEWS, 0):
            events.append(self._say_unknown(None))
        if self.is_contradicted:
            return [*events, self._event(EventType.LEFT, Reason.IDENTITY_CHANGED)]
        return [*events, self._event(EventType.LEFT, None if self.is_decided else self._obstacle())]

    def _doubt(self, match: Match) -> float:
        """How strongly the view says that the track has passed to someone else, from 0 to 1."""
        thresholds = self._thresholds
        if self._named is not None:
            score = match.scores[self._named]
            others = np.delete(support(match.scores, thresholds), self._named)
            if score < thresholds.other_person_likeness or (others > 0).any():
                return 1
            return POOR_MATCH_WEIGHT if score < thresholds.stranger_score else 0
        if self._appearance is None or not self._said_unknown:
            return 0
        return float(unit(self._appearance) @ match.features < thresholds.other_person_likeness)

    def _remember(self, match: Match) -> None:
        if match.flaw is None:
            earlier = 0 if self._appearance is None else APPEARANCE_KEPT_PER_VIEW * self._appearance
            self._appearance = earlier + match.features

    def _is_stranger(self, views: int, span_s: float) -> bool:
        if len(self._clear_views) < views or self._evidence.favours_someone:
            return False
        times, scores = zip(*self._clear_views, strict=True)
        return is_due(times[-1], times[0], span_s) and fmean(scores) < self._thresholds.stranger_score

    def _is_rejected(self) -> bool:
        if self._came_near or sum(weight for _, weight in self._distant_views) < REJECTING_VIEWS:
            return False
        return is_due(self._distant_views[-1][0], self._distant_views[0][0], UNPROMISING_INTERVAL_S)

    def _obstacle(self) -> Reason:
        commonest = max(self._flaws, key=self._flaws.__getitem__, default=None)
        if commonest is not None:
            return commonest
        return Reason.UNCERTAIN if len(self._clear_views) >= STRANGER_VIEWS else Reason.TOO_BRIEF

    def _say_unknown(self, reason: Reason | None) -> Event:
        self._said_unknown = True
        return self._event(EventType.UNKNOWN, reason)

    def _event(self, event_type: EventType, reason: Reason | None = None) -> Event:
        return Event(event_type, self._track, self.person, self._score, reason)
