"""What is known of one track: its views, their verdict, and whether it has shown itself to be a head."""

from dataclasses import replace

from doorface.arrays import Floats, Image
from doorface.decide.verdict import Reading, Verdict
from doorface.events import Event, Reason
from doorface.geometry import Face
from doorface.liveness.head_turn import Glimpse, HeadTurn
from doorface.profile import Profile
from doorface.recognize.household import Household, Recogniser
from doorface.recognize.portrait import BestPortrait
from doorface.recognize.view import View


class Visit:
    def __init__(self, track: int, profile: Profile, household: Household, time_s: float, keep_portrait: bool) -> None:
        self._profile, self._household = profile, household
        self._recogniser = Recogniser(household)
        self._portrait = BestPortrait() if keep_portrait else None
        self._head_turn = HeadTurn() if profile.authenticates else None
        self._has_new_glimpse = False
        self.verdict = Verdict(track, household.people, profile.thresholds, time_s)
        self.scores: Floats | None = None
        self.brightness: float | None = None

    @property
    def awaits_turn(self) -> bool:
        return bool(self._head_turn and self.verdict.person and not self._head_turn.was_proven)

    def wants_view(self, time_s: float, effort: float) -> bool:
        if self.verdict.person and self._head_turn and self._head_turn.wants_view(time_s, effort):
            return True
        return self.wants_reading(time_s, effort)

    def wants_reading(self, time_s: float, effort: float) -> bool:
        return not self._profile.shortcuts.paced_reading or self.verdict.wants_view(time_s, effort)

    def look(self, image: Image, face: Face | None, time_s: float, must_read: bool) -> None:
        """Features are the costly part, and following a turn of the head does without them."""
        if self._head_turn:
            self._head_turn.note_look(time_s)
        view = self._align(image, face) if face else None
        flaw = self._profile.thresholds.readable.flaw(view) if view else Reason.TURNED_AWAY
        if view and not flaw:
            features = self._read(view, time_s) if must_read else None
            if self._head_turn and self.verdict.may_be_resident:
                self._head_turn.add(image, view, features, time_s)
                self._has_new_glimpse = True
        elif flaw and must_read:
            self.verdict.note_unreadable(flaw, time_s)
            if view and self.verdict.may_be_plain_stranger and not self._profile.thresholds.telling.flaw(view):
                features = self._profile.extractor.extract(view)
                self.verdict.note_distance(self._reading(self._recogniser, view, features, time_s), time_s)

    def announce(self, time_s: float) -> list[Event]:
        events = self.verdict.announce(time_s)
        is_fresh, self._has_new_glimpse = self._has_new_glimpse, False
        if is_fresh and self.verdict.person and self._head_turn and self._head_turn.proves(self._matches):
            events.append(self.verdict.authenticate())
        return events

    def close(self) -> list[Event]:
        *earlier, left = self.verdict.close()
        return [*earlier, replace(left, portrait=self._portrait.picture) if self._portrait else left]

    def _align(self, image: Image, face: Face) -> View:
        view = self._profile.aligner.align(image, face)
        self.brightness = view.brightness
        if self._portrait:
            self._portrait.offer(image, view)
        return view

    def _read(self, view: View, time_s: float) -> Floats:
        features = self._profile.extractor.extract(view)
        reading = self._reading(self._recogniser, view, features, time_s)
        self.scores = reading.scores
        self.verdict.weigh(reading, time_s)
        return features

    def _matches(self, glimpse: Glimpse) -> bool:
        if glimpse.features is None:
            glimpse.features = self._profile.extractor.extract(glimpse.view)
        alone = Recogniser(self._household)
        return self.verdict.is_matched_by(self._reading(alone, glimpse.view, glimpse.features, glimpse.time_s))

    def _reading(self, recogniser: Recogniser, view: View, features: Floats, time_s: float) -> Reading:
        scores, limits = recogniser.scores(view, features, time_s), self._profile.thresholds
        marked = self._household.stranger_score(features)
        return Reading(features, scores, limits.clear.flaw(view), marked, is_telling=not limits.telling.flaw(view))
