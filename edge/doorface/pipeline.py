"""The one loop: frame, time and effort in, events out. No I/O, no threads, no clock of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from doorface.arrays import Image
from doorface.decide.verdict import Reading, Verdict
from doorface.events import Event, Person, Reason
from doorface.geometry import Face
from doorface.profile import Profile
from doorface.recognize.household import Household, Recogniser
from doorface.resident import Resident
from doorface.track.track import Track
from doorface.track.tracker import Tracker


@dataclass(frozen=True)
class TrackState:
    """A live track, for drawing and listing."""

    number: int
    face: Face
    person: Person | None
    is_decided: bool


@dataclass
class _Visit:
    verdict: Verdict
    recogniser: Recogniser


class Pipeline:
    def __init__(self, profile: Profile, residents: Sequence[Resident]) -> None:
        self._profile = profile
        self._people = [resident.person for resident in residents]
        self._crops = {resident.person: resident.crops for resident in residents}
        self._household = Household(profile, residents)
        self._tracker = Tracker(profile)
        self._visits: dict[Track, _Visit] = {}

    @property
    def tracks(self) -> list[TrackState]:
        return [
            TrackState(track.number, track.face, visit.verdict.person, visit.verdict.is_decided)
            for track, visit in self._visits.items()
        ]

    def step(self, image: Image, time_s: float, effort: float = 1.0) -> list[Event]:
        """`time_s` never goes back. An `effort` below 1 spaces the work out; a verdict needs the same evidence."""
        wanted = [track for track, visit in self._visits.items() if visit.verdict.wants_view(time_s, effort)]
        # Whoever reappears where a face was lost may be someone else.
        returning = [track for track in self._visits if track.misses]
        events = []
        for track in self._tracker.update(image, time_s, wanted, effort):
            events += self._visits.pop(track).verdict.close()
        for track in list(self._tracker.tracks):
            is_new = track not in self._visits
            visit = self._open_visit(track, time_s) if is_new else self._visits[track]
            if track.sighting and (is_new or track in wanted or track in returning):
                self._read(visit, image, track.sighting, time_s)
            elif track in wanted:
                visit.verdict.note_unreadable(Reason.TURNED_AWAY, time_s)
            if visit.verdict.is_contradicted:
                events += self._visits.pop(track).verdict.close()
                self._open_visit(self._tracker.restart(track, image, time_s), time_s)
            else:
                events += visit.verdict.announce(time_s)
                if person := visit.verdict.person:
                    track.crops = self._crops[person]
        return events

    def end_scene(self) -> list[Event]:
        """Ends every track, as when a file is over or the camera has gone."""
        events = [event for visit in self._visits.values() for event in visit.verdict.close()]
        self._visits.clear()
        self._tracker.reset()
        return events

    def _open_visit(self, track: Track, time_s: float) -> _Visit:
        verdict = Verdict(track.number, self._people, self._profile.thresholds, time_s)
        self._visits[track] = _Visit(verdict, Recogniser(self._household))
        return self._visits[track]

    def _read(self, visit: _Visit, image: Image, face: Face, time_s: float) -> None:
        thresholds = self._profile.thresholds
        view = self._profile.aligner.align(image, face)
        if flaw := thresholds.readable.flaw(view):
            visit.verdict.note_unreadable(flaw, time_s)
            return
        features = self._profile.extractor.extract(view)
        scores = visit.recogniser.scores(view, features, time_s)
        visit.verdict.weigh(Reading(features, scores, thresholds.clear.flaw(view)), time_s)
