"""Decides whether one track has earned `authenticated`, and if not, why."""

import math
from collections.abc import Callable, Sequence

from doorface.vision.liveness.approach import Approach
from doorface.vision.liveness.bezel import bezel_share
from doorface.vision.liveness.evidence import Evidence, Finding
from doorface.vision.liveness.failures import Attempt, Failures
from doorface.vision.liveness.head_turn import HeadTurn
from doorface.vision.liveness.look import Look
from doorface.vision.liveness.rules import DOUBT_S, MEMORY_S, RAISED_STRICTNESS, REPEAT_AFTER_S, Margins, Rule, are_met
from doorface.vision.liveness.second_view import SecondView
from doorface.vision.liveness.stereo import Stereo
from doorface.vision.liveness.surroundings import check_surroundings
from doorface.vision.model.box import Box
from doorface.vision.model.events import Person, Withheld
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face
from doorface.vision.model.profile import Profile
from doorface.vision.model.timing import is_due
from doorface.vision.model.view import View
from doorface.vision.scene.known import KnownScene, SceneState

VIEW_INTERVAL_S = 1 / 30
CHECK_INTERVAL_S = 0.2
# How many pictures of the approach are worked through with each frame, so that no frame takes long.
CATCH_UP_VIEWS = 4
# For how long every frame is asked for, once a face may be a resident's.
WALK_UP_S = 6.0
# Two cameras need about this long for a proof, so they rest until this long before the next is due.
STEREO_LEAD_S = 1.2

Matches = Callable[[View, Sequence[View]], bool]
"""Whether a view shows the named person, by itself or by its likeness to one of the others. It is costly."""


class Authentication:
    """Gathers a track's evidence from each source, and asks the costly rules only once the cheap ones are met.

    Depth comes from a turn of the head or, at a door with a second camera, from the two cameras alone.
    """

    def __init__(self, profile: Profile, scene: KnownScene, failures: Failures, second: SecondView | None) -> None:
        self._profile, self._second = profile, second
        self._scene, self._failures, self._attempt = scene, failures, Attempt(failures)
        self._approach, self._depth, self._evidence = Approach(profile), self._new_depth(), Evidence()
        self._newest: Look | None = None
        self._first_view_s: float | None = None
        self._looked_s = self._checked_s = self._bezel_s = self._proven_s = -math.inf
        self._time_s, self._is_fresh, self._seemed_flat = 0.0, True, False
        self.margins: dict[Rule, float] = {}
        """Of the rules that were asked at the latest view."""
        self.best_margins: Margins = {}
        """The same, at the view that came nearest to meeting them all."""

    @property
    def withheld(self) -> Withheld | None:
        if self._proven_s > -math.inf:
            return None
        if isinstance(self._depth, Stereo) and not (self._obstacle or self._seems_screen):
            return self._depth.withheld(self.margins)
        reasons = {
            Withheld.SCREEN_SUSPECTED: self._seems_screen,
            Withheld.REPEATED_FAILURES: self._failures.are_repeated(self._time_s),
            Withheld.FLAT_FACE: self._seemed_flat,
            Withheld.NAME_UNCONFIRMED: self.margins.get(Rule.SAME_FACE, 0) < 0,
        }
        return self._obstacle or next((reason for reason, holds in reasons.items() if holds), Withheld.NO_HEAD_TURN)

    @property
    def is_walking_up(self) -> bool:
        """Whether the face has only just begun to look like a resident's, and is not yet proven."""
        is_new = self._first_view_s is not None and self._time_s < self._first_view_s + WALK_UP_S
        return is_new and self._proven_s == -math.inf and self._scene.is_usable

    def wants_view(self, time_s: float, effort: float) -> bool:
        return self._gathers(time_s) and is_due(time_s, self._looked_s, VIEW_INTERVAL_S / effort)

    def follow(self, frame: Frame, face: Face, effort: float) -> None:
        """Takes every frame in which the track has no name."""
        if self._first_view_s is not None:
            self._newest = None
            self._forget(frame.time_s)
        if not self._second and self.wants_view(frame.time_s, effort):
            self._looked_s = frame.time_s
            self._approach.keep(frame.image, face, frame.time_s)

    def observe(self, frame: Frame, view: View | None, faces: Sequence[Box]) -> None:
        """Takes each look at the track. `view` is None if it showed no possible resident. `faces` are all in view."""
        self._newest = None
        if not (view and self._gathers(frame.time_s)):
            return
        self._newest, self._looked_s = Look(view, frame.time_s), frame.time_s
        self._depth.add(self._newest)
        self._first_view_s = frame.time_s if self._first_view_s is None else self._first_view_s
        if self._needs_surroundings and is_due(frame.time_s, self._checked_s, CHECK_INTERVAL_S):
            margins = check_surroundings(self._scene, frame, view.face.box, faces)
            # In a crowd the scene shows only for moments, so the next check comes sooner.
            self._checked_s = frame.time_s - (0 if margins else CHECK_INTERVAL_S / 2)
            if margins:
                self._evidence.checks.append(Finding((self._newest,), margins))

    def proves(self, frame: Frame, person: Person, matches: Matches, effort: float) -> bool:
        """Takes every frame in which the track has a name. True only on a fresh one that brought a view."""
        newest, self._newest, self._is_fresh = self._newest, None, frame.is_fresh
        self._forget(frame.time_s)
        if self._second and self._gathers(frame.time_s):
            self._second.ask(frame.time_s)
        if self._proven_s == -math.inf:
            is_suspect = self._seemed_flat or self._seems_screen
            self._attempt.note(person, frame.time_s, is_suspect, is_possible=not self._obstacle)
        if not newest or self._obstacle:
            return False
        for look in self._approach.take(math.ceil(CATCH_UP_VIEWS * effort)):
            self._depth.add(look)
        if isinstance(self._depth, Stereo):
            self._depth.watch(frame, effort)
        is_proven = self._meets_rules(frame, newest, matches)
        self.best_margins = max(self.best_margins, self.margins, key=_progress)
        if isinstance(self._depth, Stereo) and is_proven:
            self._depth.note_success()
        # Someone who has been let in walks out of the second view, with nothing wrong.
        elif isinstance(self._depth, Stereo) and self._proven_s == -math.inf:
            self._depth.note_flaw()
        if not is_proven:
            return False
        self._proven_s, self._depth, self._evidence = frame.time_s, self._new_depth(), Evidence()
        self._approach.forget_before(math.inf)
        self._attempt.succeed(person)
        return True

    def close(self) -> None:
        self._attempt.end()

    def _new_depth(self) -> HeadTurn | Stereo:
        return Stereo(self._profile, self._second) if self._second else HeadTurn()

    def _meets_rules(self, frame: Frame, newest: Look, matches: Matches) -> bool:
        strictness = RAISED_STRICTNESS if self._failures.are_repeated(frame.time_s) else 1.0
        self._evidence.pairs += self._depth.new_pairs(strictness)
        self._seemed_flat = self._seemed_flat or self._depth.seems_flat
        while self._has_enough() and frame.time_s >= self._proven_s + REPEAT_AFTER_S:
            if not matches(newest.view, ()):
                return self._meets(Rule.SAME_FACE, 0)
            if self._meets(Rule.SAME_FACE, self._drop_other_faces(newest, matches)):
                bezel = bezel_share(frame.image, newest.view.face.box) if self._needs_surroundings else 0
                if not self._meets(Rule.BEZEL, bezel):
                    self._bezel_s = frame.time_s
                return not self._is_distrusted
        return False

    def _has_enough(self) -> bool:
        evidence = self._evidence.without(self._depth.strays)
        self.margins = dict(evidence.margins if self._needs_surroundings else evidence.depth)
        if isinstance(self._depth, Stereo):
            self.margins |= self._depth.margins
            return are_met(self.margins) and not self._is_distrusted
        is_met = self._meets(Rule.FLEX, self._depth.flex) and are_met(self.margins) and not self._is_distrusted
        return is_met and self._meets(Rule.PICTURES, len(self._depth.pictures()))

    def _drop_other_faces(self, newest: Look, matches: Matches) -> float:
        """Drops each view in the proof that may not be the named person's. Returns the share that is left."""
        used = {newest, *self._depth.pictures(), *self._evidence.without(self._depth.strays).looks}
        matched = [look.view for look in used if matches(look.view, ())]
        others = {look for look in used if look.view not in matched and not matches(look.view, matched)}
        self._depth.remove(others)
        self._evidence = self._evidence.without(others)
        return 1 - len(others) / len(used)

    def _meets(self, rule: Rule, measured: float) -> bool:
        self.margins[rule] = rule.margin(measured)
        return self.margins[rule] >= 0

    @property
    def _obstacle(self) -> Withheld | None:
        """What keeps the door from authenticating anyone, whatever they do."""
        if self._scene.tamper:
            return Withheld.TAMPERED
        if not self._scene.is_usable:
            return Withheld.AWAITING_EMPTY_VIEW
        if not self._is_fresh:
            return Withheld.STALE_FRAMES
        return Withheld.SECOND_CAMERA_FAILED if self._second and self._second.has_failed else None

    @property
    def _needs_surroundings(self) -> bool:
        """Two cameras find any screen flat. The known scene adds a guard against a screen before each lens."""
        return not self._second or self._scene.state is SceneState.KNOWN

    @property
    def _is_distrusted(self) -> bool:
        return self._time_s < self._bezel_s + DOUBT_S

    @property
    def _seems_screen(self) -> bool:
        was_checked = self._checked_s >= self._time_s - MEMORY_S
        return self._is_distrusted or (was_checked and self._evidence.surroundings[Rule.CHECKS_SHARE] < 0)

    def _gathers(self, time_s: float) -> bool:
        """Whether a view taken now could count towards the next `authenticated`."""
        lead_s = STEREO_LEAD_S if self._second else MEMORY_S
        return self._scene.is_usable and time_s >= self._proven_s + REPEAT_AFTER_S - lead_s

    def _forget(self, time_s: float) -> None:
        self._time_s = time_s
        self._approach.forget_before(time_s - MEMORY_S)
        self._depth.forget_before(time_s - MEMORY_S)
        self._evidence.age(time_s)


def _progress(margins: Margins) -> float:
    return sum(1 if margin >= 0 else max(-1, margin) for margin in margins.values()) if margins else -math.inf
