"""The one loop: frame, time and effort in, events out. No I/O, no threads, no clock of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from doorface.vision.gate.denoise import denoised, noise_share
from doorface.vision.model.arrays import Floats
from doorface.vision.model.events import Event, Person, Withheld
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face
from doorface.vision.model.liveness import Liveness
from doorface.vision.model.profile import Profile
from doorface.vision.model.resident import Resident
from doorface.vision.model.scene import Scene
from doorface.vision.model.watch import Watch
from doorface.vision.schedule import choose
from doorface.vision.track.track import Track
from doorface.vision.track.tracker import Tracker
from doorface.vision.visit import Visit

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
    withheld: Withheld | None = None
    """Why a recognised person has not been authenticated so far."""


class Pipeline:
    def __init__(self, profile: Profile, residents: Sequence[Resident], watch: Watch = EVERYTHING) -> None:
        self._watch = watch
        self._tracker = Tracker(profile, watch.min_face_px, watch.zone)
        self._visits: dict[Track, Visit] = {}
        self._liveness: dict[Track, Liveness] = {}
        self._noise_share = 0.0
        self._is_fresh = True
        self.change_residents(profile, residents)

    @property
    def tracks(self) -> list[TrackState]:
        return [
            TrackState(
                track.number,
                track.face,
                visit.verdict.person,
                visit.verdict.is_decided,
                bool(visit.verdict.person and track in self._liveness and not self._liveness[track].was_proven),
                visit.scores,
                self._withheld(track),
            )
            for track, visit in self._visits.items()
        ]

    @property
    def scene(self) -> Scene:
        largest = max(self._visits, key=lambda track: track.face.box.size, default=None)
        planner = self._tracker.planner
        brightness = self._visits[largest].brightness if largest else None
        return Scene(planner.motion, planner.too_dark, brightness, ignored=tuple(self._tracker.ignored))

    def change_residents(self, profile: Profile, residents: Sequence[Resident]) -> list[Event]:
        """Ends every track, since its evidence was weighed against other people. There may be no residents at all."""
        self._residents = {resident.person: resident for resident in residents}
        for visit in self._visits.values():
            if visit.verdict.person and visit.verdict.person not in self._residents:
                visit.verdict.withdraw()
        self._profile = self._tracker.profile = profile
        self._matcher = profile.matcher(residents)
        return self.end_scene()

    def step(self, frame: Frame, effort: float = 1.0) -> list[Event]:
        """Time never goes back. An `effort` below 1 spaces the work out; a verdict needs the same evidence."""
        time_s, self._is_fresh = frame.time_s, frame.is_fresh
        if self._tracker.is_search_due(time_s, effort):
            self._noise_share = noise_share(frame)
        elif not self._visits:
            return []
        frame = denoised(frame, self._noise_share)
        due = {track: visit for track, visit in self._visits.items() if self._wants_view(track, time_s, effort)}
        wanted = choose(due, time_s, effort)
        # Whoever reappears where a face was lost may be someone else.
        returning = [track for track in self._visits if track.misses]
        events = [event for track in self._tracker.update(frame, wanted, effort) for event in self._close(track)]
        for track in list(self._tracker.tracks):
            is_unchecked = track not in self._visits or track in returning
            visit = self._visits.get(track) or self._open(track, time_s)
            visit.scores = None
            if track in wanted or (track.detection and is_unchecked):
                view = visit.look(
                    frame.image, track.detection, time_s, is_unchecked or visit.wants_match(time_s, effort)
                )
                if track in self._liveness:
                    self._liveness[track].observe(frame, view)
            if visit.verdict.is_contradicted:
                events += self._close(track)
                self._open(self._tracker.restart(track, frame.image, time_s), time_s)
            else:
                events += self._announce(track, frame)
        return events

    def end_scene(self) -> list[Event]:
        """Ends every track, as when a file is over or the camera has gone."""
        events = [event for track in list(self._visits) for event in self._close(track)]
        self._tracker.reset()
        return events

    def _wants_view(self, track: Track, time_s: float, effort: float) -> bool:
        visit, liveness = self._visits[track], self._liveness.get(track)
        if visit.verdict.person and liveness and liveness.wants_view(time_s, effort):
            return True
        return visit.wants_match(time_s, effort)

    def _announce(self, track: Track, frame: Frame) -> list[Event]:
        visit, liveness = self._visits[track], self._liveness.get(track)
        events = visit.verdict.announce(frame.time_s)
        if person := visit.verdict.person:
            track.resident = self._residents[person]
            if frame.is_fresh and liveness and liveness.proves(visit.matches):
                events.append(visit.verdict.authenticate())
        return [replace(event, box=track.face.box) for event in events]

    def _open(self, track: Track, time_s: float) -> Visit:
        residents, keep_portrait = list(self._residents.values()), self._watch.keep_portraits
        self._visits[track] = Visit(track.number, self._profile, self._matcher, residents, time_s, keep_portrait)
        if self._profile.liveness:
            self._liveness[track] = self._profile.liveness()
        return self._visits[track]

    def _close(self, track: Track) -> list[Event]:
        withheld = self._withheld(track)
        self._liveness.pop(track, None)
        *earlier, left = self._visits.pop(track).close()
        return [*earlier, replace(left, withheld=withheld)]

    def _withheld(self, track: Track) -> Withheld | None:
        liveness = self._liveness.get(track)
        if not self._visits[track].verdict.person or (liveness and liveness.was_proven):
            return None
        if not liveness:
            return Withheld.NO_LIVENESS_CHECK
        return Withheld.NO_HEAD_TURN if self._is_fresh else Withheld.STALE_FRAMES
