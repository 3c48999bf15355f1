"""The verdict on one track: scores and times in, events out."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from doorface.vision.decide.evidence import NameEvidence
from doorface.vision.decide.match import Match
from doorface.vision.decide.name import LAPSE_AFTER_S, Name
from doorface.vision.decide.stranger import FAR_SPAN_S, StrangerEvidence
from doorface.vision.model.events import Event, EventType, Person, Reason
from doorface.vision.model.resident import Resident
from doorface.vision.model.thresholds import Thresholds
from doorface.vision.model.timing import is_due

# The time between two scored views.
URGENT_INTERVAL_S = 0.1
UNCONFIRMED_INTERVAL_S = 0.3
FAR_INTERVAL_S = FAR_SPAN_S
# Such a view can show neither a resident nor a stranger, so the face is given time to come nearer.
FAR_AND_SMALL_INTERVAL_S = 0.7
RECHECK_INTERVAL_S = 1.0
STRANGER_RECHECK_INTERVAL_S = 4.0
# However low the budget, a name is checked before it would lapse.
MAX_RECHECK_INTERVAL_S = LAPSE_AFTER_S / 2
UNREADABLE_AFTER_S = 10.0


class Verdict:
    def __init__(self, track: int, residents: Sequence[Resident], thresholds: Thresholds, time_s: float) -> None:
        self._track, self._residents = track, residents
        self._thresholds = thresholds.for_household(len(residents))
        self.started_s = time_s
        self._looked_s = -math.inf
        self._evidence = NameEvidence(np.array([each.min_score for each in residents]), self._thresholds)
        self._stranger = StrangerEvidence(self._thresholds)
        self._name: Name | None = None
        self._said_unknown = False
        self._is_promising = False
        """Whether the latest view spoke for a resident, even if the earlier ones outweigh it."""
        self._score: float | None = None
        self._flaws: Counter[Reason | None] = Counter()
        self._last_flaw: Reason | None = None

    @property
    def person(self) -> Person | None:
        """Whom the track is named after. None again while that name has lapsed."""
        return self._residents[self._name.resident].person if self._name and not self._name.has_lapsed else None

    @property
    def was_named(self) -> bool:
        return self._name is not None

    @property
    def is_unconfirmed(self) -> bool:
        """Whether the track was named, and its latest view leaves open who is there now."""
        return self._name is not None and (self._name.has_lapsed or not self._name.is_confirmed)

    @property
    def is_decided(self) -> bool:
        return self.was_named or self._said_unknown

    @property
    def may_be_resident(self) -> bool:
        return self.was_named or self._evidence.favours_someone or self._stranger.is_near

    @property
    def is_plainly_stranger(self) -> bool:
        """Whether the track was reported as `unknown`, and its latest view was far from every resident."""
        return self._said_unknown and self._stranger.is_far and not self.may_be_resident

    @property
    def may_be_rejected(self) -> bool:
        """Whether views that are too turned for a name could still show a stranger."""
        return not self.is_decided and not self._stranger.came_near

    @property
    def is_contradicted(self) -> bool:
        """Whether the track now follows someone else, and must end."""
        return self._name.is_contradicted if self._name else self._stranger.is_contradicted

    def withdraw(self) -> None:
        """Ends a name that the door may no longer give."""
        if self._name:
            self._name.is_contradicted = True

    def wants_view(self, time_s: float, effort: float = 1.0) -> bool:
        interval_s = self._interval_s() / effort
        return is_due(time_s, self._looked_s, min(interval_s, MAX_RECHECK_INTERVAL_S) if self._name else interval_s)

    def note_unreadable(self, flaw: Reason, time_s: float, match: Match | None = None) -> None:
        """Takes a look that cannot count towards a name. Its `match` can still uphold one, or show a stranger."""
        self._note_look(flaw, time_s)
        if match and self._name:
            self._name.check(match, self._evidence.support(match), time_s)
        elif match:
            self._weigh_nameless(match, time_s)

    def weigh(self, match: Match, time_s: float) -> None:
        """Takes a readable view."""
        self._note_look(match.flaw, time_s)
        if self._name:
            self._name.check(match, self._evidence.support(match), time_s)
            if self._name.is_confirmed:
                self._score = float(match.scores[self._name.resident])
        else:
            self._stranger.follow(match, self._said_unknown)
            self._weigh_nameless(match, time_s)
            self._score = max(0.0, match.best_score)
        if not self.person:
            self._evidence.add(match)
            if match.best_score >= self._thresholds.reject_score:
                self._evidence.count_near_miss()

    def announce(self, time_s: float) -> list[Event]:
        """The events that have become due."""
        self._expire_name(time_s)
        proven = self._evidence.proven
        if self._name:
            # A resident who only looked away gets her name back without a second greeting.
            if self._name.has_lapsed and proven == self._name.resident:
                self._name.restore(time_s)
            elif self._name.has_lapsed and proven is not None:
                self._name.is_contradicted = True
            return []
        if proven is not None:
            self._name = Name(proven, self._thresholds, time_s)
            return [self._event(EventType.RECOGNIZED)]
        if self._said_unknown or self._stranger.has_matched_well:
            return []
        if self._matches_nobody() or self._stranger.is_far_from_everybody:
            return [self._say_unknown(None)]
        if time_s - self.started_s >= UNREADABLE_AFTER_S:
            return [self._say_unknown(self._obstacle())]
        return []

    def is_matched_by(self, match: Match, other_score: float = -math.inf) -> bool:
        """Whether the name holds, and this one view speaks for it, by its own score or by the other one."""
        if not self._name or self._name.has_lapsed or self._name.is_doubted:
            return False
        scores, named = match.scores.copy(), self._name.resident
        # A blend of two faces is like both, so it must not vouch for a view that is plainly someone else's.
        if scores[named] >= self._thresholds.other_person_likeness:
            scores[named] = max(scores[named], other_score)
        return bool(self._evidence.support(replace(match, scores=scores))[named] > 0)

    def authenticate(self) -> Event:
        assert self.person, "only a track with a name can be authenticated"
        return self._event(EventType.AUTHENTICATED)

    def close(self) -> list[Event]:
        events = [self._say_unknown(None)] if not self.is_decided and self._matches_nobody(has_left=True) else []
        if self.is_contradicted:
            return [*events, self._event(EventType.LEFT, Reason.IDENTITY_CHANGED)]
        has_verdict = self.person if self._name else self._said_unknown and not self._stranger.has_matched_well
        return [*events, self._event(EventType.LEFT, None if has_verdict else self._obstacle())]

    def _interval_s(self) -> float:
        if self._name:
            if self._name.is_doubted or (self._name.has_lapsed and self._evidence.favours_someone):
                return URGENT_INTERVAL_S
            return UNCONFIRMED_INTERVAL_S if self.is_unconfirmed else RECHECK_INTERVAL_S
        if self._stranger.contradictions or self._evidence.favours_someone or self._is_promising:
            return URGENT_INTERVAL_S
        if self._said_unknown:
            return STRANGER_RECHECK_INTERVAL_S if self._stranger.is_far else RECHECK_INTERVAL_S
        if not self._stranger.is_far:
            return URGENT_INTERVAL_S
        return FAR_AND_SMALL_INTERVAL_S if self._last_flaw is Reason.TOO_SMALL else FAR_INTERVAL_S

    def _weigh_nameless(self, match: Match, time_s: float) -> None:
        self._stranger.add(match, time_s)
        self._is_promising = bool((self._evidence.support(match) > 0).any())
        if self._evidence.is_good_match(match):
            self._stranger.note_good_match(match)

    def _note_look(self, flaw: Reason | None, time_s: float) -> None:
        self._expire_name(time_s)
        self._looked_s = time_s
        self._flaws[flaw] += 1
        self._last_flaw = flaw

    def _expire_name(self, time_s: float) -> None:
        if self._name and not self._name.has_lapsed and self._name.is_overdue(time_s):
            self._name.has_lapsed = True
            self._evidence.forget()
            self._flaws.clear()
            self._score = None

    def _matches_nobody(self, has_left: bool = False) -> bool:
        may_be_resident = self._evidence.favours_someone or self._is_promising or self._stranger.has_matched_well
        return not may_be_resident and self._stranger.matches_nobody(has_left)

    def _obstacle(self) -> Reason:
        """Why the track has no verdict."""
        if commonest := max(self._flaws, key=self._flaws.__getitem__, default=None):
            return commonest
        return Reason.UNCERTAIN if self._name or self._stranger.was_seen_clearly else Reason.TOO_BRIEF

    def _say_unknown(self, reason: Reason | None) -> Event:
        self._said_unknown = True
        return self._event(EventType.UNKNOWN, reason)

    def _event(self, event_type: EventType, reason: Reason | None = None) -> Event:
        return Event(event_type, self._track, self.person, self._score, reason)
