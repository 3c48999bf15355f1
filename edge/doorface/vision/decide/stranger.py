"""Weighs whether a track without a name is a stranger's, and whether it is still the same stranger."""

from collections import deque
from statistics import fmean

from doorface.vision.decide.match import Match
from doorface.vision.decide.name import CONTRADICTING_VIEWS
from doorface.vision.model.arrays import Floats
from doorface.vision.model.manifold import unit
from doorface.vision.model.thresholds import Thresholds
from doorface.vision.model.timing import is_due

# Residents have poor views too, so `unknown` takes several over some time, or fewer once the face has left.
STRANGER_VIEWS = 4
STRANGER_SPAN_S = 0.8
DEPARTED_STRANGER_VIEWS = 3
# Fewer are enough when all are far from everybody. A view that is oblique but not clear counts half.
FAR_VIEWS = 2
FAR_SPAN_S = 0.4
RECENT_VIEWS = 12
APPEARANCE_KEPT_PER_VIEW = 0.8


class StrangerEvidence:
    def __init__(self, thresholds: Thresholds) -> None:
        self._thresholds = thresholds
        self._clear_views: deque[tuple[float, float]] = deque(maxlen=RECENT_VIEWS)  # time, best score
        self._far_views: deque[tuple[float, float]] = deque(maxlen=RECENT_VIEWS)  # time, weight
        self._appearance: Floats | None = None
        self.is_far = False
        """Whether the latest view was far from every resident."""
        self.came_near = False
        """Whether any view was not."""
        self.is_near = False
        """Whether the latest view was more like a resident than a stranger's usually are."""
        self.has_matched_well = False
        """Whether any view would have counted fully for a resident, had there been no other."""
        self.contradictions = 0
        """How many clear views in a row have shown another face than the earlier ones."""

    def add(self, match: Match, time_s: float) -> None:
        self.is_far = match.best_score < self._thresholds.reject_score
        self.came_near |= not self.is_far
        self.is_near = match.best_score >= self._thresholds.stranger_score
        if match.flaw is None or match.is_oblique:
            self._far_views.append((time_s, 0.5 if match.flaw else 1))
        if match.flaw is None:
            is_marked = match.stranger_score > match.best_score
            self._clear_views.append((time_s, 0.0 if is_marked else max(0.0, match.best_score)))

    def note_good_match(self, match: Match) -> None:
        """From now on the track is no stranger's, unless it passes to another face than this one."""
        self.has_matched_well, self._appearance = True, match.features

    def follow(self, match: Match, was_reported: bool) -> None:
        """Compares a readable view with the track's earlier ones, so that whoever takes it over is reported too."""
        earlier = self._appearance
        if (
            (was_reported or self.has_matched_well)
            and earlier is not None
            and unit(earlier) @ match.features < self._thresholds.other_person_likeness
        ):
            self.contradictions += match.flaw is None
            return
        self.contradictions = 0
        if match.flaw is None:
            self._appearance = match.features + (0 if earlier is None else APPEARANCE_KEPT_PER_VIEW * earlier)

    @property
    def is_contradicted(self) -> bool:
        return self.contradictions >= CONTRADICTING_VIEWS

    @property
    def was_seen_clearly(self) -> bool:
        return len(self._clear_views) >= STRANGER_VIEWS

    @property
    def is_far_from_everybody(self) -> bool:
        if self.came_near or sum(weight for _, weight in self._far_views) < FAR_VIEWS:
            return False
        return is_due(self._far_views[-1][0], self._far_views[0][0], FAR_SPAN_S)

    def matches_nobody(self, has_left: bool = False) -> bool:
        views, span_s = (DEPARTED_STRANGER_VIEWS, 0) if has_left else (STRANGER_VIEWS, STRANGER_SPAN_S)
        if len(self._clear_views) < views:
            return False
        times, scores = zip(*self._clear_views, strict=True)
        return is_due(times[-1], times[0], span_s) and fmean(scores) < self._thresholds.stranger_score
