"""Who one track is: its views, their scores and the verdict on them."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from doorface.vision.decide.match import Match
from doorface.vision.decide.verdict import Verdict
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.events import Event, Reason
from doorface.vision.model.geometry import Face
from doorface.vision.model.profile import Matcher, Profile, Scorer
from doorface.vision.model.resident import Resident
from doorface.vision.model.view import View
from doorface.vision.recognize.pooling import FeaturePool
from doorface.vision.recognize.portrait import BestPortrait

# The most that earlier views may add to a view's own score. They may be of someone who has since gone.
MAX_POOLING_GAIN = 0.2
# A score against another view of the track counts for this much less than one against an enrolled picture.
SECOND_HAND_HANDICAP = 0.1


class Visit:
    def __init__(
        self,
        track: int,
        profile: Profile,
        matcher: Matcher,
        residents: Sequence[Resident],
        time_s: float,
        keep_portrait: bool,
    ) -> None:
        self._profile, self._thresholds = profile, profile.thresholds
        self._matcher, self._scorer = matcher, matcher.scorer()
        self._pool = FeaturePool(profile.pooling_s) if profile.pooling_s else None
        self._portrait = BestPortrait() if keep_portrait else None
        self._features: WeakKeyDictionary[View, Floats] = WeakKeyDictionary()
        self.verdict = Verdict(track, residents, profile.thresholds, time_s)
        self.looked_s = time_s
        self.scores: Floats | None = None
        self.brightness: float | None = None

    def wants_match(self, time_s: float, effort: float) -> bool:
        return not self._profile.shortcuts.paced_reading or self.verdict.wants_view(time_s, effort)

    def look(
        self, image: Image, face: Face | None, time_s: float, must_match: bool, is_noisy: bool = False
    ) -> View | None:
        """Aligns the face, and scores it if `must_match`. Returns the view if it is readable and may be a resident's.

        Features are the costly part, and liveness does without them for most views.
        """
        self.looked_s = time_s
        if not face:
            if must_match:
                self.verdict.note_unreadable(Reason.TURNED_AWAY, time_s)
            return None
        view = self._profile.aligner.align(image, face)
        self.brightness = view.brightness
        flaw = self._thresholds.readable.flaw(view)
        if must_match and flaw:
            match = self._match(self._scorer, view, time_s) if self._is_worth_scoring(view) else None
            self.verdict.note_unreadable(flaw, time_s, match)
        elif must_match:
            match = self._match(self._scorer, view, time_s)
            match = self._pooled(match, view, time_s) if is_noisy else match
            self.scores = match.scores
            self.verdict.weigh(match, time_s)
        if self._portrait and not self.verdict.is_unconfirmed:
            self._portrait.offer(image, view)
        return view if not flaw and self.verdict.may_be_resident else None

    def matches(self, view: View, matched: Sequence[View] = ()) -> bool:
        """Whether a view shows the person whom the track is named after: alone, or as a near copy of one that does.

        One enrolled photo matches few of a walker's views, although those views are much like each other.
        """
        match = self._match(self._matcher.scorer(), view, self.looked_s)
        if not matched:
            return self.verdict.is_matched_by(match)
        others = np.array([self._features_of(each) for each in matched])
        scores = others @ match.features - SECOND_HAND_HANDICAP
        if calibration := self._thresholds.calibration:
            scores -= calibration.view_offset(match.features) + calibration.enrolled_offset(others)
        return self.verdict.is_matched_by(match, float(scores.max()))

    def close(self) -> list[Event]:
        *earlier, left = self.verdict.close()
        # Without its name, a resident's picture would be kept as a stranger's.
        if self._portrait and (left.person or not self.verdict.was_named):
            left = replace(left, portrait=self._portrait.picture)
        return [*earlier, left]

    def _is_worth_scoring(self, unreadable: View) -> bool:
        if self.verdict.was_named:
            return not self._thresholds.comparable.flaw(unreadable)
        return self.verdict.may_be_rejected and not self._thresholds.oblique.flaw(unreadable)

    def _features_of(self, view: View) -> Floats:
        if view not in self._features:
            self._features[view] = self._profile.extractor.extract(view)
        return self._features[view]

    def _match(self, scorer: Scorer, view: View, time_s: float) -> Match:
        features, limits = self._features_of(view), self._thresholds
        scores, marked = scorer.scores(view, features, time_s), self._matcher.stranger_score(features)
        return Match(features, scores, limits.clear.flaw(view), marked, is_oblique=not limits.oblique.flaw(view))

    def _pooled(self, match: Match, view: View, time_s: float) -> Match:
        """Scores the mean of the recent views instead. In a clean picture that would help strangers too."""
        if not self._pool:
            return match
        mean = self._pool.add(match.features, time_s)
        scores = np.minimum(self._matcher.scorer().scores(view, mean, time_s), match.scores + MAX_POOLING_GAIN)
        return replace(match, scores=scores, stranger_score=self._matcher.stranger_score(mean))
