"""The one loop: frame, time and effort in, events out. No I/O, no threads, no clock of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from doorface.arrays import Floats, Image
from doorface.events import Event, Person
from doorface.gate.denoise import denoised, noise_share
from doorface.geometry import Face
from doorface.profile import Profile
from doorface.recognize.household import Household
from doorface.resident import Resident
from doorface.scene import Scene, Watch
from doorface.track.track import Track
from doorface.track.tracker import Tracker
from doorface.visit import Visit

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


class Pipeline:
    def __init__(self, profile: Profile, residents: Sequence[Resident], watch: Watch = EVERYTHING) -> None:
        self._watch = watch
        self._tracker = Tracker(profile, watch.min_face_px, watch.zone)
        self._visits: dict[Track, Visit] = {}
        self._noise_share = 0.0
        self.change_household(profile, residents)

    @property
    def tracks(self) -> list[TrackState]:
        return [
            TrackState(
                track.number,
                track.face,
                visit.verdict.person,
                visit.verdict.is_decided,
                visit.awaits_turn,
                visit.scores,
            )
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
        self._profile = self._tracker.profile = profile
        self._crops = {resident.person: resident.crops for resident in residents}
        self._household = Household(profile, residents)
        return self.end_scene()

    def step(self, image: Image, time_s: float, effort: float = 1.0, small: Image | None = None) -> list[Event]:
        """`time_s` never goes back. An `effort` below 1 spaces the work out; a verdict needs the same evidence.

        `small` is the same picture at a lower resolution, where the camera makes one for nothing.
        """
        if self._tracker.is_search_due(time_s, effort):
            self._noise_share = noise_share(image)
        elif not self._visits:
            return []
        image = denoised(image, self._noise_share)
        wanted = [track for track, visit in self._visits.items() if visit.wants_view(time_s, effort)]
        if effort < 1 and wanted:
            # The others are still due at the next frame.
            wanted = [min(wanted, key=lambda track: (self._visits[track].verdict.is_decided, -track.face.box.size))]
        # Whoever reappears where a face was lost may be someone else.
        returning = [track for track in self._visits if track.misses]
        events = []
        for track in self._tracker.update(image, time_s, wanted, effort, small):
            events += self._visits.pop(track).close()
        for track in list(self._tracker.tracks):
            is_new = track not in self._visits
            visit = self._open_visit(track, time_s) if is_new else self._visits[track]
            visit.scores = None
            if track in wanted or (track.sighting and (is_new or track in returning)):
                must_read = is_new or track in returning or visit.wants_reading(time_s, effort)
                visit.look(image, track.sighting, time_s, must_read)
            if visit.verdict.is_contradicted:
                events += self._visits.pop(track).close()
                self._open_visit(self._tracker.restart(track, image, time_s), time_s)
            else:
                events += visit.announce(time_s)
                if person := visit.verdict.person:
                    track.crops = self._crops[person]
        return events

    def end_scene(self) -> list[Event]:
        """Ends every track, as when a file is over or the camera has gone."""
        events = [event for visit in self._visits.values() for event in visit.close()]
        self._visits.clear()
        self._tracker.reset()
        return events

    def _open_visit(self, track: Track, time_s: float) -> Visit:
        self._visits[track] = Visit(track.number, self._profile, self._household, time_s, self._watch.keep_portraits)
        return self._visits[track]
