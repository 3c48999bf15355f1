"""Decides whether one named track has earned `authenticated`, and if not, why."""

from collections.abc import Sequence

from doorface.vision.liveness.failures import Failures
from doorface.vision.liveness.surroundings import Surroundings
from doorface.vision.model.box import Box
from doorface.vision.model.events import Person, Withheld
from doorface.vision.model.frame import Frame
from doorface.vision.model.liveness import Liveness, Matches
from doorface.vision.model.view import View
from doorface.vision.scene.known import KnownScene

# A name that has gone unproven this long is a failure; a suspect track fails again and again.
FAILED_AFTER_S, FAILED_AGAIN_AFTER_S = 2.0, 10.0
RAISED_STRICTNESS = 1.5


class Authentication:
    def __init__(self, liveness: Liveness, scene: KnownScene, failures: Failures) -> None:
        self._liveness, self._scene, self._failures = liveness, scene, failures
        self._surroundings = Surroundings(scene)
        self._view: View | None = None
        self._unproven: tuple[Person, float] | None = None
        self._time_s, self._is_fresh = 0.0, True
        self.was_proven = False

    @property
    def withheld(self) -> Withheld | None:
        if self.was_proven:
            return None
        reasons = {
            Withheld.TAMPERED: self._scene.tamper,
            Withheld.STALE_FRAMES: not self._is_fresh,
            Withheld.SCREEN_SUSPECTED: self._surroundings.is_suspect,
            Withheld.REPEATED_FAILURES: self._failures.are_repeated(self._time_s),
            Withheld.FLAT_FACE: self._liveness.seems_flat,
        }
        return next((reason for reason, holds in reasons.items() if holds), Withheld.NO_HEAD_TURN)

    def wants_view(self, time_s: float, effort: float) -> bool:
        return not self._scene.tamper and self._liveness.wants_view(time_s, effort)

    def observe(self, frame: Frame, view: View | None, faces: Sequence[Box]) -> None:
        """Takes each look at the track. `view` is None if the look showed no possible resident."""
        self._view = view
        self._liveness.observe(view, frame.time_s)
        if view:
            self._surroundings.observe(frame, view.face.box, faces)

    def proves(self, frame: Frame, person: Person, matches: Matches) -> bool:
        """Takes every frame while the track has a name. True only on one that brought a view."""
        view, self._view = self._view, None
        self._time_s, self._is_fresh = frame.time_s, frame.is_fresh
        self._note_unproven(person)
        if not (view and frame.is_fresh and self._surroundings.is_sound) or self._scene.tamper:
            return False
        strictness = RAISED_STRICTNESS if self._failures.are_repeated(frame.time_s) else 1.0
        if not self._liveness.proves(matches, strictness) or self._surroundings.finds_bezel(frame, view.face.box):
            return False
        self.was_proven, self._unproven = True, None
        self._failures.clear(person)
        return True

    def close(self) -> None:
        if self._unproven and self._time_s - self._unproven[1] >= FAILED_AFTER_S:
            self._failures.add(self._unproven[0], self._time_s)

    def _note_unproven(self, person: Person) -> None:
        if self.was_proven:
            return
        self._unproven = self._unproven or (person, self._time_s)
        is_suspect = self._liveness.seems_flat or self._surroundings.is_suspect
        if is_suspect and self._time_s - self._unproven[1] >= FAILED_AGAIN_AFTER_S:
            self._failures.add(person, self._time_s)
            self._unproven = person, self._time_s
