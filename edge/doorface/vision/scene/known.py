"""Learns the empty scene, and tells when the camera shows something else. See `docs/reference/liveness.md`."""

import math
from collections.abc import Sequence
from enum import Enum

from doorface.vision.model.arrays import Image
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.timing import is_due
from doorface.vision.scene.appearances import CLOSE_SHARE, KNOWN_SHARE, Appearance, Appearances
from doorface.vision.scene.background import Background
from doorface.vision.scene.signature import EVERYWHERE, Grid, Signature

BUSY_INTERVAL_S, QUIET_INTERVAL_S = 0.25, 5.0
# Someone who brushes past the lens is not tampering.
TAMPER_AFTER_S = 0.8
# How long a change must stand before it is part of the scene, and a view that is unknown altogether.
CHANGE_LEARNED_AFTER_S, NEW_VIEW_LEARNED_AFTER_S = 300.0, 1800.0
# A longer gap between frames counts as only this long, so that cutting the camera off does not shorten those waits.
MAX_GAP_S = 20.0
# Someone whose track has ended may only have looked away.
EMPTY_AFTER_S = 5.0
# A cover leaves less than this share of the texture.
COVERED_TEXTURE_SHARE = 0.25


class SceneState(Enum):
    UNSEEN = "unseen"
    """Nothing is stored, and the camera has shown only black so far."""
    PROVISIONAL = "provisional"
    """Someone was in view when the scene was first seen, so only what lay round them is known."""
    RESTORED = "restored"
    """The signatures were stored, but the view has not been empty since the start, so there is no picture."""
    KNOWN = "known"
    COVERED = "covered"
    CHANGED = "changed"


class KnownScene:
    """It compares frames at sizes of its own, so a change of the camera's resolution changes nothing."""

    def __init__(self, guards_first_view: bool = True) -> None:
        """Without `guards_first_view`, no change counts as tampering until the scene has once been seen empty."""
        self._guards_first_view = guards_first_view
        self._appearances = Appearances()
        self._provisional: Appearances | None = None
        self._tampered: SceneState | None = None
        self._candidate: tuple[Appearance, float] | None = None
        self._grid = Grid()
        self._is_accepting = False
        self._frame_s: float | None = None
        # These times are on a clock that runs only while frames come.
        self._watched_s = self._nameless_since_s = 0.0
        self._looked_s = self._face_s = -math.inf
        self._unknown_since_s: float | None = None

    @property
    def state(self) -> SceneState:
        if self._tampered:
            return self._tampered
        if self._provisional:
            return SceneState.PROVISIONAL
        if not self._appearances.all:
            return SceneState.UNSEEN
        return SceneState.KNOWN if self._appearances.background else SceneState.RESTORED

    @property
    def tamper(self) -> str | None:
        return self._tampered.value if self._tampered else None

    @property
    def is_usable(self) -> bool:
        """Whether a head can be shown to stand in it."""
        return self.state in (SceneState.KNOWN, SceneState.PROVISIONAL)

    @property
    def appearances(self) -> list[Appearance]:
        """What is worth keeping across a restart."""
        return self._appearances.all

    def restore(self, appearances: Sequence[Appearance], rotation_deg: int = 0) -> None:
        """`rotation_deg` turns a frame back to how frames were when the signatures were taken."""
        self._appearances, self._grid = Appearances(appearances), Grid(rotation_deg)

    def accept(self) -> None:
        """Takes the next view for the scene, whatever it shows."""
        self._is_accepting, self._looked_s = True, -math.inf

    def observe(self, frame: Frame, faces: Sequence[Box], has_motion: bool, has_name: bool = False) -> None:
        """Takes each frame that was searched, with the faces that are followed in it, and whether one has a name."""
        self._watched_s += 0 if self._frame_s is None else min(MAX_GAP_S, frame.time_s - self._frame_s)
        self._frame_s, time_s = frame.time_s, self._watched_s
        if faces:
            self._face_s = time_s
        if has_name or self._tampered:
            self._nameless_since_s = time_s
        is_unsettled = self.state is SceneState.UNSEEN or (self._unknown_since_s is not None and not self._tampered)
        if is_due(time_s, self._looked_s, BUSY_INTERVAL_S if has_motion or is_unsettled else QUIET_INTERVAL_S):
            self._looked_s = time_s
            self._look(frame, self._grid.clear_of(faces, frame.size), is_empty=time_s - self._face_s >= EMPTY_AFTER_S)

    def background_of(self, frame: Frame, faces: Sequence[Box]) -> Background | None:
        """The picture to compare this frame with. None if it is not of the scene at all."""
        share = self._appearances.match(self._grid.signature(frame), self._grid.clear_of(faces, frame.size))
        return self._appearances.background if share is None or share >= KNOWN_SHARE else None

    def share_around(self, frame: Frame, face: Box, faces: Sequence[Box]) -> float:
        """How much of the provisional scene still shows round a head. All of it, if that part is blank."""
        assert self._provisional
        now, free = self._grid.signature(frame), self._grid.clear_of(faces, frame.size)
        overall, near = (
            self._provisional.match(now, cells) for cells in (free, free & self._grid.around(face, frame.size))
        )
        if overall is not None and overall < KNOWN_SHARE:
            return 0.0
        return 1.0 if near is None else near

    def _look(self, frame: Frame, free: Image, is_empty: bool) -> None:
        now = self._grid.signature(frame)
        if self._is_accepting or self.state is SceneState.UNSEEN:
            # A camera's first frames may be black.
            if self._is_accepting or not (now.is_dark and now.is_blank):
                self._take(frame, now, free, is_empty)
            return
        share = self._shown.match(now, free)
        if share is None:
            return
        if self._guards_first_view or self.appearances:
            self._note_tamper(now, share)
        if is_empty:
            self._watch_for_change(frame, now, share)
        elif self._tampered:
            self._candidate = None
        elif share >= CLOSE_SHARE and self._watched_s - self._nameless_since_s >= CHANGE_LEARNED_AFTER_S:
            # A false detection, such as a wreath, may never leave. Stop waiting for an empty view after a while.
            self._fill_in_picture(frame, now)

    @property
    def _shown(self) -> Appearances:
        """All that the view may match."""
        return Appearances([*self._provisional.all, *self.appearances]) if self._provisional else self._appearances

    def _take(self, frame: Frame, now: Signature, free: Image, is_empty: bool) -> None:
        self._is_accepting = False
        if is_empty:
            self._learn(Appearance(now, Background.of(frame)))
            self._watch_for_change(frame, now, 1.0)
        else:
            self._provisional = Appearances([Appearance(now.only(free))])
            self._tampered = self._unknown_since_s = None

    def _note_tamper(self, now: Signature, share: float) -> None:
        if share >= KNOWN_SHARE:
            self._tampered = self._unknown_since_s = None
        elif self._unknown_since_s is None:
            self._unknown_since_s = self._watched_s
        elif is_due(self._watched_s, self._unknown_since_s, TAMPER_AFTER_S):
            is_bare = now.textured.sum() <= COVERED_TEXTURE_SHARE * self._shown.all[0].signature.textured.sum()
            self._tampered = SceneState.COVERED if is_bare else SceneState.CHANGED

    def _watch_for_change(self, frame: Frame, now: Signature, share: float) -> None:
        """Learns a picture only once it is old and still true, so that a screen cannot slip into the scene."""
        if share >= CLOSE_SHARE and self._provisional:
            self._learn(Appearance(now, Background.of(frame)))
        elif share >= CLOSE_SHARE:
            self._fill_in_picture(frame, now)
        if self._candidate and (self._candidate[0].signature.share_in(now, EVERYWHERE) or 0) >= CLOSE_SHARE:
            candidate, since_s = self._candidate
            wait_s = CHANGE_LEARNED_AFTER_S if share >= KNOWN_SHARE else NEW_VIEW_LEARNED_AFTER_S
            if self._watched_s - since_s < wait_s:
                return
            self._learn(candidate)
        self._candidate = Appearance(now, Background.of(frame)), self._watched_s

    def _fill_in_picture(self, frame: Frame, now: Signature) -> None:
        """Gives a restored appearance its picture, less the parts that changed while the door was off."""
        if not self._provisional and not (best := self.appearances[0]).background:
            best.background = Background.of(frame, self._grid.upright(best.signature.contradicted_in(now)))

    def _learn(self, appearance: Appearance) -> None:
        self._appearances.learn(appearance)
        self._provisional = self._tampered = self._unknown_since_s = None
