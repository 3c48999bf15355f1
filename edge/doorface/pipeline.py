"""The one loop: frame, time and effort in, events out. No I/O, no threads, no clock of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from doorface.arrays import Floats, Image
from doorface.decide.verdict import Reading, Verdict
from doorface.events import Event, Person, Reason
from doorface.geometry import Face
from doorface.profile import Profile
from doorface.recognize.household import Household, Recogniser
from doorface.recognize.portrait import BestPortrait
from doorface.resident import Resident
from doorface.scene import Scene, Watch
from doorface.track.track import Track
from doorface.track.tracker import Tracker

EVERYTHING = Watch()


@dataclass(frozen=True, eq=False)
class TrackState:
    """A live track, for drawing and listing."""

    number: int
    face: Face
    person: Person | None
    is_decided: bool
    awaiting_turn: bool = False
    """Recognised, and a turn of the head could earn `authenticated`."""
    scores: Floats | None = None
    """Each resident's, if the face was read in this frame."""


@dataclass
class _Visit:
    verdict: Verdict
    recogniser: Recogniser
    portrait: BestPortrait
    scores: Floats | None = None
    brightness: float | None = None

    def close(self) -> list[Event]:
        *earlier, left = self.verdict.close()
        return [*earlier, replace(left, portrait=self.portrait.picture)]


class Pipeline:
    def __init__(self, profile: Profile, residents: Sequence[Resident], watch: Watch = EVERYTHING) -> None:
        self._watch = watch
        self._tracker = Tracker(profile, watch.min_face_px, watch.zone)
        self._visits: dict[Track, _Visit] = {}
        self.change_household(profile, residents)

    @property
    def tracks(self) -> list[TrackState]:
        return [
            TrackState(track.number, track.face, visit.verdict.person, visit.verdict.is_decided, False, visit.scores)
            for track, visit in self._visits.items()
        ]

    @property
    def scene(self) -> Scene:
        largest = max(self._visits, key=lambda track: track.face.box.size, default=None)
        planner = self._tracker.planner
        return Scene(planner.motion, planner.too_dark, self._visits[largest].brightness if largest else None)

    def change_household(self, profile: Profile, residents: Sequence[Resident]) -> list[Event]:
        """Ends every track, since its evidence was weighed against other people. There may be no residents at all."""
        people = [resident.person for resident in residents]
        for visit in self._visits.values():
            if visit.verdict.person and visit.verdict.person not in people:
                visit.verdict.withdraw()
        events = self.end_scene()
        self._profile = self._tracker.profile = profile
        self._people = people
        self._crops = {resident.person: resident.crops for resident in residents}
        self._household = Household(profile, residents)
        return events

    def step(self, image: Image, time_s: float, effort: float = 1.0, small: Image | None = None) -> list[Event]:
        """`time_s` never goes back. An `effort` below 1 spaces the work out; a verdict needs the same evidence.

        `small` is the same picture at a lower resolution, where the camera makes one for nothing.
        """
        wanted = [track for track, visit in self._visits.items() if visit.verdict.wants_view(time_s, effort)]
        # Whoever reappears where a face was lost may be someone else.
        returning = [track for track in self._visits if track.misses]
        events = []
        for track in self._tracker.update(image, time_s, wanted, effort, small):
            events += self._visits.pop(track).close()
        for track in list(self._tracker.tracks):
            is_new = track not in self._visits
            visit = self._open_visit(track, time_s) if is_new else self._visits[track]
            visit.scores = None
            if track.sighting and (is_new or track in wanted or track in returning):
                self._read(visit, image, track.sighting, time_s)
            elif track in wanted:
                visit.verdict.note_unreadable(Reason.TURNED_AWAY, time_s)
            if visit.verdict.is_contradicted:
                events += self._visits.pop(track).close()
                self._open_visit(self._tracker.restart(track, image, time_s), time_s)
            else:
                events += visit.verdict.announce(time_s)
                if person := visit.verdict.person:
                    track.crops = self._crops[person]
        return events

    def end_scene(self) -> list[Event]:
        """Ends every track, as when a file is over or the camera has gone."""
        events = [event for visit in self._visits.values() for event in visit.close()]
        self._visits.clear()
        self._tracker.reset()
        return events

    def _open_visit(self, track: Track, time_s: float) -> _Visit:
        verdict = Verdict(track.number, self._people, self._profile.thresholds, time_s)
        self._visits[track] = _Visit(verdict, Recogniser(self._household), BestPortrait())
        return self._visits[track]

    def _read(self, visit: _Visit, image: Image, face: Face, time_s: float) -> None:
        thresholds = self._profile.thresholds
        view = self._profile.aligner.align(image, face)
        visit.brightness = view.brightness
        if self._watch.keep_portraits:
            visit.portrait.offer(image, view)
        if flaw := thresholds.readable.flaw(view):
            visit.verdict.note_unreadable(flaw, time_s)
            return
        features = self._profile.extractor.extract(view)
        visit.scores = visit.recogniser.scores(view, features, time_s)
        stranger_score = self._household.stranger_score(features)
        visit.verdict.weigh(Reading(features, visit.scores, thresholds.clear.flaw(view), stranger_score), time_s)
