"""Who one track is: its views, their scores and the verdict on them."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from doorface.vision.decide.verdict import Match, Verdict
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.events import Event, Person, Reason
from doorface.vision.model.geometry import Face
from doorface.vision.model.profile import Matcher, Profile, Scorer
from doorface.vision.model.resident import Resident
from doorface.vision.model.view import View
from doorface.vision.recognize.portrait import BestPortrait


class Visit:
    def __init__(
        self,
        track: int,
        profile: Profile,
        matcher: Matcher,
        residents: Sequence[Resident | Person],
        time_s: float,
        keep_portrait: bool,
    ) -> None:
        self._profile, self._matcher, self._scorer = profile, matcher, matcher.scorer()
        self._portrait = BestPortrait() if keep_portrait else None
        self._features: WeakKeyDictionary[View, Floats] = WeakKeyDictionary()
        people = [each.person if isinstance(each, Resident) else each for each in residents]
        min_scores = [each.min_score for each in residents if isinstance(each, Resident)]
        self.verdict = Verdict(track, people, profile.thresholds, time_s, min_scores)
        self.looked_s = time_s
        self.scores: Floats | None = None
        self.brightness: float | None = None

    def wants_match(self, time_s: float, effort: float) -> bool:
        return not self._profile.shortcuts.paced_reading or self.verdict.wants_view(time_s, effort)

    def look(self, image: Image, face: Face | None, time_s: float, must_match: bool) -> View | None:
        """Aligns the face, and scores it if `must_match`. Returns the view if it is readable and may be a resident's.

        Features are the costly part, and liveness does without them for most views.
        """
        self.looked_s = time_s
        view = self._align(image, face) if face else None
        flaw = self._profile.thresholds.readable.flaw(view) if view else Reason.TURNED_AWAY
        if view and not flaw:
            if must_match:
                match = self._match(self._scorer, view, time_s)
                self.scores = match.scores
                self.verdict.weigh(match, time_s)
            return view if self.verdict.may_be_resident else None
        if flaw and must_match:
            self.verdict.note_unreadable(flaw, time_s)
            if view and self.verdict.may_be_rejected and not self._profile.thresholds.oblique.flaw(view):
                self.verdict.note_distance(self._match(self._scorer, view, time_s), time_s)
        return None

    def matches(self, view: View, time_s: float) -> bool:
        """Whether this view, taken alone, shows the person whom the track is named after."""
        return self.verdict.is_matched_by(self._match(self._matcher.scorer(), view, time_s))

    def close(self) -> list[Event]:
        *earlier, left = self.verdict.close()
        return [*earlier, replace(left, portrait=self._portrait.picture) if self._portrait else left]

    def _align(self, image: Image, face: Face) -> View:
        view = self._profile.aligner.align(image, face)
        self.brightness = view.brightness
        if self._portrait:
            self._portrait.offer(image, view)
        return view

    def _match(self, scorer: Scorer, view: View, time_s: float) -> Match:
        if view not in self._features:
            self._features[view] = self._profile.extractor.extract(view)
        features, limits = self._features[view], self._profile.thresholds
        scores, marked = scorer.scores(view, features, time_s), self._matcher.stranger_score(features)
        return Match(features, scores, limits.clear.flaw(view), marked, is_oblique=not limits.oblique.flaw(view))
