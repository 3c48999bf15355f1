"""The one loop: frame, time and effort in, events out. No I/O, no threads, no clock of its own."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from doorface.vision.gate.denoise import MIN_NOISE_SHARE, denoised, noise_share
from doorface.vision.gate.flicker import Flicker
from doorface.vision.liveness.authentication import Authentication
from doorface.vision.liveness.failures import Failures
from doorface.vision.liveness.rules import Margins
from doorface.vision.liveness.second_view import SecondView
from doorface.vision.model.arrays import Floats
from doorface.vision.model.box import Box
from doorface.vision.model.events import Event, Person, Withheld
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face
from doorface.vision.model.profile import Profile
from doorface.vision.model.resident import Resident
from doorface.vision.model.scene import Scene
from doorface.vision.model.watch import Watch
from doorface.vision.scene.fixtures import Fixtures, WithoutFixtures
from doorface.vision.scene.known import KnownScene
from doorface.vision.schedule import can_wait, choose
from doorface.vision.track.track import Track
from doorface.vision.track.tracker import Tracker
from doorface.vision.visit import Visit

EVERYTHING = Watch()
# A step to the side, which brings a turn with it, can clear the view of the scene too.
CURED_BY_A_TURN = {Withheld.NO_HEAD_TURN, Withheld.FLAT_FACE, Withheld.REPEATED_FAILURES, Withheld.SCREEN_SUSPECTED}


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
    """Each resident's, if the face was scored in this frame."""
    withheld: Withheld | None = None
    """Why a recognised person has not been authenticated so far."""
    margins: Margins = field(default_factory=dict)
    """Of the liveness rules that were asked at the latest view."""


class Pipeline:
    def __init__(
        self,
        profile: Profile,
        residents: Sequence[Resident],
        watch: Watch = EVERYTHING,
        second: SecondView | None = None,
    ) -> None:
        self._watch, self.second = watch, second
        self._tracker = Tracker(profile, watch.min_face_px, watch.zone)
        self._visits: dict[Track, Visit] = {}
        self._authentications: dict[Track, Authentication] = {}
        self._flicker, self._fixtures, self._failures = Flicker(), Fixtures(), Failures()
        self._noise_share = self._time_s = self._effort = 0.0
        self._size: tuple[int, int] | None = None
        self.known_scene = KnownScene(guards_first_view=not second)
        self.change_residents(profile, residents)

    @property
    def tracks(self) -> list[TrackState]:
        states = []
        for track, visit in self._visits.items():
            verdict, withheld = visit.verdict, self._withheld(track)
            margins = self._authentications[track].margins if track in self._authentications else {}
            identity = track.number, track.face, verdict.person, verdict.is_decided
            awaits_turn = withheld in CURED_BY_A_TURN and not self.second
            states.append(TrackState(*identity, awaits_turn, visit.scores, withheld, margins))
        return states

    @property
    def scene(self) -> Scene:
        largest = max(self._visits, key=lambda track: track.face.box.size, default=None)
        planner = self._tracker.planner
        brightness = self._visits[largest].brightness if largest else None
        tamper, repeated_failures = self.known_scene.tamper, self._failures.are_repeated(self._time_s)
        ignored = tuple(self._tracker.ignored)
        return Scene(planner.motion, planner.too_dark, brightness, tamper, repeated_failures, ignored)

    @property
    def wants_every_frame(self) -> bool:
        """Whether a resident may be walking up, so that frames beyond the usual rate are worth their cost."""
        likely = (track for track, visit in self._visits.items() if visit.verdict.may_be_resident)
        authentications = filter(None, map(self._authentications.get, likely))
        return self._effort >= 1 and any(each.is_walking_up for each in authentications)

    def accept_scene(self) -> None:
        """Takes the camera's present view as the scene, at the owner's request."""
        self.known_scene.accept()

    def change_residents(self, profile: Profile, residents: Sequence[Resident]) -> list[Event]:
        """Ends every track, since its evidence was weighed against other people. There may be no residents at all."""
        self._residents = {resident.person: resident for resident in residents}
        for visit in self._visits.values():
            if visit.verdict.person and visit.verdict.person not in self._residents:
                visit.verdict.withdraw()
        self._profile = profile
        self._tracker.profile = replace(profile, detector=WithoutFixtures(profile.detector, self._fixtures))
        self._matcher = profile.matcher(residents)
        return self.end_scene()

    def step(self, frame: Frame, effort: float = 1.0) -> list[Event]:
        """Time never goes back. An `effort` below 1 spaces the work out; a verdict needs the same evidence."""
        time_s = self._time_s = frame.time_s
        self._effort = effort
        if self._flicker.is_dark(frame):
            return []
        self._tracker.may_follow_resident = any(visit.verdict.may_be_resident for visit in self._visits.values())
        if is_searched := self._tracker.is_search_due(time_s, effort):
            self._noise_share = noise_share(frame)
        elif not self._visits:
            return []
        self._follow_size(frame)
        frame = denoised(frame, self._noise_share)
        due = {track: visit for track, visit in self._visits.items() if self._wants_view(track, time_s, effort)}
        wanted = choose(due, time_s, effort)
        # Start the liveness evidence afresh: whoever reappears where a face was lost may be someone else.
        returning = [track for track in self._visits if track.misses]
        events = [event for track in self._tracker.update(frame, wanted, effort) for event in self._close(track)]
        faces = [track.face.box for track in self._tracker.tracks]
        if is_searched:
            has_name = any(visit.verdict.was_named for visit in self._visits.values())
            self.known_scene.observe(frame, faces, self._tracker.planner.motion, has_name)
        for track in list(self._tracker.tracks):
            is_unchecked = track not in self._visits or track in returning
            visit = self._visits.get(track) or self._open(track, time_s)
            visit.scores = None
            if track.detection:
                self._fixtures.observe(track.number, frame.image, track.detection.box, time_s)
            if track in wanted or (track.detection and is_unchecked and not self._can_wait(track)):
                self._look(track, frame, faces, is_unchecked or visit.wants_match(time_s, effort))
            if visit.verdict.is_contradicted:
                events += self._close(track)
                self._open(self._tracker.restart(track, frame.image, time_s), time_s)
            else:
                events += self._announce(track, frame)
        return events

    def finds_face(self, frame: Frame) -> bool:
        """Searches a frame ahead of time, so that a camera can tell whether to decode the frames before it."""
        return self._tracker.finds_face(denoised(frame, self._noise_share))

    def end_scene(self) -> list[Event]:
        """Ends every track, as when a file is over or the camera has gone."""
        events = [event for track in list(self._visits) for event in self._close(track)]
        self._tracker.reset()
        return events

    def _follow_size(self, frame: Frame) -> None:
        """Some cameras change their resolution by themselves. Whoever is in view keeps their track."""
        if self._size and frame.size != self._size:
            across, down = frame.size[0] / self._size[0], frame.size[1] / self._size[1]
            self._fixtures.stretch(across, down)
            for track in self._tracker.tracks:
                track.stretch(frame.image, across, down)
        self._size = frame.size

    def _wants_view(self, track: Track, time_s: float, effort: float) -> bool:
        visit, authentication = self._visits[track], self._authentications.get(track)
        if visit.verdict.person and authentication and authentication.wants_view(time_s, effort):
            return True
        return visit.wants_match(time_s, effort) and not self._can_wait(track)

    def _can_wait(self, track: Track) -> bool:
        clear_px = self._profile.thresholds.clear.min_size_px
        return self._profile.shortcuts.paced_reading and can_wait(track, self._visits, clear_px, self._time_s)

    def _look(self, track: Track, frame: Frame, faces: Sequence[Box], must_match: bool) -> None:
        is_noisy = self._noise_share >= MIN_NOISE_SHARE
        visit = self._visits[track]
        view = visit.look(frame.image, track.detection, frame.time_s, must_match, is_noisy)
        if authentication := self._authentications.get(track):
            authentication.observe(frame, view, faces)

    def _announce(self, track: Track, frame: Frame) -> list[Event]:
        visit, authentication = self._visits[track], self._authentications.get(track)
        events = visit.verdict.announce(frame.time_s)
        if person := visit.verdict.person:
            track.resident = self._residents[person]
            if authentication and authentication.proves(frame, person, visit.matches, self._effort):
                events.append(visit.verdict.authenticate())
        elif authentication and not self._tracker.follows_crowd:
            authentication.follow(frame, track.detection or track.face, self._effort)
        return [replace(event, box=track.face.box) for event in events]

    def _open(self, track: Track, time_s: float) -> Visit:
        residents, keep_portrait = list(self._residents.values()), self._watch.keep_portraits
        self._visits[track] = Visit(track.number, self._profile, self._matcher, residents, time_s, keep_portrait)
        if self._profile.liveness:
            self._authentications[track] = Authentication(self._profile, self.known_scene, self._failures, self.second)
        return self._visits[track]

    def _close(self, track: Track) -> list[Event]:
        withheld, visit = self._withheld(track), self._visits.pop(track)
        if authentication := self._authentications.pop(track, None):
            authentication.close()
        *earlier, left = events = visit.close()
        has_alerted = visit.verdict.is_decided and not visit.verdict.was_named
        self._fixtures.end(track.number, has_alerted)
        if not left.person:
            return events
        margins = (
            {rule.name.lower(): each for rule, each in authentication.best_margins.items()} if authentication else {}
        )
        return [*earlier, replace(left, withheld=withheld, margins=margins)]

    def _withheld(self, track: Track) -> Withheld | None:
        verdict, authentication = self._visits[track].verdict, self._authentications.get(track)
        if not verdict.was_named:
            return None
        if not authentication:
            return Withheld.NO_LIVENESS_CHECK
        return authentication.withheld and (authentication.withheld if verdict.person else Withheld.NAME_UNCONFIRMED)
