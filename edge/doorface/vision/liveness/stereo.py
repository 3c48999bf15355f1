"""Follows a face in two cameras, and finds the pairs of their views that show depth."""

import math
from collections import deque
from collections.abc import Collection, Iterator
from statistics import median

from doorface.vision.liveness.disparity import Disparity, disparity
from doorface.vision.liveness.evidence import Finding
from doorface.vision.liveness.look import Look
from doorface.vision.liveness.rules import MAX_LAG_S, Margins, Rule, are_met, margins_of
from doorface.vision.liveness.second_view import Flaw, SecondView
from doorface.vision.liveness.sway import MAX_GAP_S, Agreement, Sway, agreement, agreements
from doorface.vision.model.events import Withheld
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face, bounds
from doorface.vision.model.profile import Profile
from doorface.vision.model.timing import is_due
from doorface.vision.model.view import View
from doorface.vision.model.watch import DEFAULT_MIN_FACE_PX

SEARCH_INTERVAL_S = 0.3
# The second camera may show a face this much smaller, for its share of the picture.
MIN_SIZE_SHARE = 0.4
MAX_CANDIDATES = 3
# Under a short budget, the time between two of the second camera's views, at an effort of 1.
SPARING_INTERVAL_S = 1 / 30
# The time between two comparisons: at first, and once enough have agreed.
COMPARE_INTERVAL_S, SETTLED_INTERVAL_S = 0.15, 0.5
# Between these times, `Rule.IN_STEP` grows in proportion, since a long match is less likely to be chance.
PATIENT_FROM_S, PATIENT_UNTIL_S = 2.0, 6.0
# A flaw is named only after this long, this often, and from this many comparisons.
JUDGED_AFTER_S, JUDGING_INTERVAL_S, JUDGED_PAIRS = 1.5, 0.5, 8
MAX_ANGLE_DEG = 25
MAX_SOUGHT_LAG_S, MAX_LAGGING_MISMATCH = 1.0, 0.25


class Stereo:
    """A source of pairs, as `HeadTurn` is. `add` takes the first camera's views in order, and `watch` the second's."""

    def __init__(self, profile: Profile, second: SecondView) -> None:
        self._profile, self._view = profile, second
        self._first, self._second = Sway(), Sway()
        self._face: Face | None = None
        self._watched_since_s, self._lag_s, self._effort = math.inf, 0.0, 1.0
        self._time_s = self._looked_s = self._searched_s = self._compared_s = self._judged_s = -math.inf
        self._compared_faces: tuple[Look | None, float] = None, 0.0
        self._paired: list[Look] = []
        self._in_a_row: list[Look] = []
        self._angles_deg: deque[float] = deque(maxlen=JUDGED_PAIRS)
        self._lengths: deque[float] = deque(maxlen=JUDGED_PAIRS)
        self.margins: Margins = {}
        """Of the rules that are not asked of each pair, as of `new_pairs`."""

    @property
    def strays(self) -> set[Look]:
        """The views of pairs after which the face was lost, or seemed flat."""
        since_s = max(self._first.since_s, self._second.since_s)
        return {look for look in self._paired if look not in self._in_a_row or look.time_s < since_s}

    @property
    def seems_flat(self) -> bool:
        return len(self._lengths) >= Rule.PAIRS.limit and not Rule.DISPARITY.allows(median(self._lengths))

    def withheld(self, margins: Margins) -> Withheld:
        """Why a track with these margins is not authenticated."""
        if self._time_s > self._watched_since_s + MAX_GAP_S and not self._is_seen_twice:
            return Withheld.NOT_IN_SECOND_VIEW
        if self.seems_flat or any(margins.get(rule, 0) < 0 for rule in (Rule.CREASES, Rule.HEAD_SHAPE, Rule.CROSS)):
            return Withheld.FLAT_FACE
        return Withheld.NAME_UNCONFIRMED if margins.get(Rule.SAME_FACE, 0) < 0 else Withheld.VIEWS_DISAGREE

    def pictures(self) -> list[Look]:
        """The views that a proof rests on besides its pairs."""
        return [self._second.newest] if self._second.newest else []

    def add(self, look: Look) -> None:
        self._first.add(look)

    def watch(self, frame: Frame, effort: float) -> None:
        """Looks at the second camera's new frames. `frame` is the first camera's, whose view has just been added."""
        self._time_s, self._watched_since_s = frame.time_s, min(self._watched_since_s, frame.time_s)
        self._effort = effort
        for other in self._view.frames_after(self._looked_s):
            if effort >= 1 or is_due(other.time_s, self._looked_s, SPARING_INTERVAL_S / effort):
                self._looked_s = other.time_s
                if view := self._follow(other) or self._search(other, frame):
                    self._note_view(Look(view, other.time_s))

    def remove(self, looks: Collection[Look]) -> None:
        """Starts again if any view showed someone else, since the movement may have been theirs too."""
        if looks:
            self._second, self._face = Sway(), None

    def forget_before(self, time_s: float) -> None:
        self._paired = [look for look in self._paired if look.time_s >= time_s]
        self._in_a_row = [look for look in self._in_a_row if look.time_s >= time_s]

    def new_pairs(self, strictness: float) -> Iterator[Finding]:
        """Compares the newest views if that is due, and then the movements so far, which costs more."""
        until_s = min(self._first.until_s, self._second.until_s)
        both_s = max(0, until_s - max(self._first.since_s, self._second.since_s)) if self._is_seen_twice else 0
        interval_s = max(COMPARE_INTERVAL_S / self._effort, SETTLED_INTERVAL_S if self._has_enough_pairs else 0)
        if both_s > MAX_LAG_S and is_due(until_s, self._compared_s, interval_s):
            self._compared_s = until_s
            yield from self._compare(until_s)
        is_asked = both_s and self._has_enough_pairs
        found = agreement(self._first, self._second, self._view.lag_s, strictness) if is_asked else Agreement()
        self._lag_s = found.lag_s
        patience = min(max(found.span_s, PATIENT_FROM_S), PATIENT_UNTIL_S) / PATIENT_FROM_S
        measured = {Rule.SWAY: found.movement, Rule.IN_STEP: found.mismatch / patience}
        self.margins = margins_of({Rule.WATCHED: found.span_s / strictness} | measured)
        if is_asked and are_met(self.margins):
            self.margins = {**self.margins, Rule.ONE_FACE: Rule.ONE_FACE.margin(self._likeness_of_latest_pair())}

    def note_flaw(self) -> None:
        """Tells the door what seems wrong with its cameras, once the face has been watched for long enough."""
        if self._time_s >= max(self._watched_since_s + JUDGED_AFTER_S, self._judged_s + JUDGING_INTERVAL_S):
            self._judged_s, self._view.flaw = self._time_s, self.flaw

    def note_success(self) -> None:
        self._view.flaw, self._view.lag_s = None, self._lag_s

    @property
    def flaw(self) -> Flaw | None:
        if self._angles_deg and median(self._angles_deg) > MAX_ANGLE_DEG:
            return Flaw.TOO_FAR_APART
        if not self._is_seen_twice:
            return Flaw.NO_FACE
        fits = agreements(self._first, self._second, MAX_SOUGHT_LAG_S)
        best = min(fits, key=lambda fit: fit.mismatch, default=Agreement())
        near = min((fit.mismatch for fit in fits if abs(fit.lag_s) <= MAX_LAG_S), default=0)
        if best.mismatch < min(MAX_LAGGING_MISMATCH, near / 2) and Rule.SWAY.allows(best.movement):
            return Flaw.OUT_OF_STEP
        return Flaw.TOO_CLOSE if self.seems_flat else None

    @property
    def _has_enough_pairs(self) -> bool:
        return Rule.PAIRS.allows(len(set(self._paired) - self.strays) / 2)

    @property
    def _is_seen_twice(self) -> bool:
        return all(abs(sway.until_s - self._time_s) <= MAX_GAP_S for sway in (self._first, self._second))

    def _follow(self, frame: Frame) -> View | None:
        self._face = self._face and self._profile.detector.confirm(frame.image, self._face)
        return self._profile.aligner.align(frame.image, self._face) if self._face else None

    def _search(self, frame: Frame, first_frame: Frame) -> View | None:
        """The first camera's face, wherever it is, since nothing is known of how the cameras are aimed."""
        if not (first := self._first.newest) or not is_due(frame.time_s, self._searched_s, SEARCH_INTERVAL_S):
            return None
        self._searched_s, detector = frame.time_s, self._profile.detector
        size_px = first.view.face.box.size * frame.size[1] / first_frame.size[1]
        guesses = detector.scan(frame.image, bounds(frame.image), max(DEFAULT_MIN_FACE_PX, MIN_SIZE_SHARE * size_px))
        guesses.sort(key=lambda guess: abs(math.log(guess.box.size / size_px)))
        for face in filter(None, (detector.confirm(frame.image, guess) for guess in guesses[:MAX_CANDIDATES])):
            view = self._profile.aligner.align(frame.image, face)
            if Rule.ONE_FACE.allows(self._likeness(first.view, view)):
                self._second, self._face = Sway(), face
                return view
        return None

    def _likeness_of_latest_pair(self) -> float:
        """The face may have been changed since the search found it."""
        first, second = self._paired[-2:]
        if self._compared_faces[0] is not second:
            self._compared_faces = second, self._likeness(first.view, second.view)
        return self._compared_faces[1]

    def _likeness(self, first: View, second: View) -> float:
        return float(self._profile.extractor.extract(first) @ self._profile.extractor.extract(second))

    def _note_view(self, look: Look) -> None:
        if first := self._first.newest:
            self._angles_deg.append(abs(first.view.yaw_deg - look.view.yaw_deg))
        if not self._profile.thresholds.readable.flaw(look.view):
            self._second.add(look)

    def _compare(self, time_s: float) -> Iterator[Finding]:
        firsts, seconds = self._first.near(time_s), self._second.near(time_s)
        first, second = firsts[0], seconds[0]
        found = self._disparity(first, second)
        self._lengths.append(found.length)
        if not (Rule.DISPARITY.allows(found.length) and self._holds_at_other_moments(firsts, seconds, found)):
            self._in_a_row = []
            return
        self._paired += [first, second]
        self._in_a_row += [first, second]
        measured = {
            Rule.CREASES: found.share_beyond_creases,
            Rule.HEAD_SHAPE: found.likeness,
            Rule.CROSS: found.share_beyond_a_cross,
        }
        yield Finding((first, second), margins_of(measured))

    def _holds_at_other_moments(self, firsts: list[Look], seconds: list[Look], found: Disparity) -> bool:
        """Cameras that are out of step and watch one screen each show what the other does, a little sooner or later.

        `found` is of the first view in each list. Of the other pairs, only the two that most threaten it are measured.
        """
        pairs = [(firsts[0], each) for each in seconds] + [(each, seconds[0]) for each in firsts]
        direction = found.shift / (found.length + 1e-9)
        likest = min(pairs, key=lambda pair: _mismatch_of_a_sheet(*pair))
        most_opposed = min(pairs, key=lambda pair: float(pair[1].since(pair[0]).shift @ direction))
        others = {likest, most_opposed} - {pairs[0]}
        return all(Rule.OTHER_MOMENTS.allows(float(self._disparity(*pair).shift @ direction)) for pair in others)

    def _disparity(self, first: Look, second: Look) -> Disparity:
        return disparity(first.view, self._first.recent[first], self._second.recent[second])


def _mismatch_of_a_sheet(first: Look, second: Look) -> float:
    change = second.since(first)
    return change.mismatch / (1 - change.relief_share)
