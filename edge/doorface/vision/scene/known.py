"""Learns the empty scene in each of its lights, and tells when the camera shows something else."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from doorface.vision.model.arrays import Image
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.timing import is_due
from doorface.vision.scene.background import Background
from doorface.vision.scene.signature import Signature, clear_of

COVERED, CHANGED = "covered", "changed"

BUSY_INTERVAL_S, QUIET_INTERVAL_S = 0.25, 5.0
# Someone who brushes past the lens is not tampering.
TAMPER_AFTER_S = 0.8
# How long a change must stand before it is part of the scene, and a view that is unknown altogether.
CHANGE_LEARNED_AFTER_S, NEW_VIEW_LEARNED_AFTER_S = 300.0, 1800.0
# Whoever has lost their track may only have looked away.
EMPTY_AFTER_S = 5.0
# Shares of a scene's textured cells that still match.
KNOWN_SHARE, CLOSE_SHARE, SAME_SHARE = 0.25, 0.6, 0.8
# A cover leaves less than this share of the texture.
COVERED_TEXTURE_SHARE = 0.25
MAX_APPEARANCES = 12


@dataclass(eq=False)
class Appearance:
    """The scene in one light, or with one arrangement of things."""

    signature: Signature
    background: Background | None = None
    is_provisional: bool = False
    """It was taken at the start, with someone in view, and its signature leaves them out."""


class KnownScene:
    def __init__(self) -> None:
        self.size: tuple[int, int] | None = None
        self.tamper: str | None = None
        self._appearances: list[Appearance] = []
        """The one that matched last comes first."""
        self._candidate: tuple[Appearance, float] | None = None
        self._is_accepting = False
        self._looked_s = self._face_s = -math.inf
        self._unknown_since_s: float | None = None
        self._nameless_since_s: float | None = None

    @property
    def signatures(self) -> list[Signature]:
        """What is worth keeping across a restart."""
        return [each.signature for each in self._appearances if not each.is_provisional]

    def restore(self, signatures: Sequence[Signature], size: tuple[int, int]) -> None:
        self._appearances, self.size = [Appearance(each) for each in signatures], size

    def accept(self) -> None:
        """Takes the next view for the scene, whatever it shows."""
        self._is_accepting, self._looked_s = True, -math.inf

    def observe(self, frame: Frame, faces: Sequence[Box], has_motion: bool, has_name: bool = False) -> None:
        """Takes each frame that was searched, with the faces that are followed in it, and whether one has a name."""
        time_s = frame.time_s
        if frame.size != self.size:
            self.restore([], frame.size)
            self.tamper = self._candidate = self._unknown_since_s = None
        self._face_s = time_s if faces else self._face_s
        if has_name or self.tamper or self._nameless_since_s is None:
            self._nameless_since_s = time_s
        is_unsettled = not self._appearances or (self._unknown_since_s is not None and not self.tamper)
        if not is_due(time_s, self._looked_s, BUSY_INTERVAL_S if has_motion or is_unsettled else QUIET_INTERVAL_S):
            return
        self._looked_s = time_s
        now, free = Signature.of(frame.thumbnail), clear_of(faces, frame.size)
        is_empty = time_s - self._face_s >= EMPTY_AFTER_S
        # A camera's first frames may be black.
        if self._is_accepting or not (self._appearances or (now.is_dark and now.is_blank)):
            self._is_accepting = False
            self._learn(Appearance(now, Background(frame)) if is_empty else Appearance(now.only(free), None, True))
        share = self._rank(now, free)
        if share is None:
            return
        self._note_tamper(now, share, time_s)
        if is_empty:
            self._learn_from(frame, now, share)
        elif self.tamper:
            self._candidate = None
        elif share >= CLOSE_SHARE and time_s - self._nameless_since_s >= CHANGE_LEARNED_AFTER_S:
            # A wreath that sways is a face for ever, and must not keep residents out after a restart.
            best = self._appearances[0]
            best.background = best.background or (None if best.is_provisional else Background(frame))

    def appearance_in(self, frame: Frame, faces: Sequence[Box]) -> tuple[Appearance, Signature] | None:
        """The appearance that this frame shows, with the frame's own signature.

        After a restart there is none until the view has been empty, so a power cut does not admit a screen.
        """
        now = Signature.of(frame.thumbnail)
        share = self._rank(now, clear_of(faces, frame.size))
        usable = next((each for each in self._appearances if each.background or each.is_provisional), None)
        return (usable, now) if usable and (share is None or share >= KNOWN_SHARE) else None

    def _rank(self, now: Signature, free: Image) -> float | None:
        """Moves the best match to the front, and returns its share."""
        shares = {each: each.signature.share_in(now, free) for each in self._appearances}
        best = max(shares, key=lambda each: shares[each] or 0, default=None)
        if best and (shares[best] or 0) >= KNOWN_SHARE:
            self._appearances.sort(key=lambda each: each is not best)
        return shares[best] if best else None

    def _note_tamper(self, now: Signature, share: float, time_s: float) -> None:
        if share >= KNOWN_SHARE:
            self.tamper = self._unknown_since_s = None
        elif self._unknown_since_s is None:
            self._unknown_since_s = time_s
        elif is_due(time_s, self._unknown_since_s, TAMPER_AFTER_S):
            usual = self._appearances[0].signature.textured.sum()
            self.tamper = COVERED if now.textured.sum() <= COVERED_TEXTURE_SHARE * usual else CHANGED

    def _learn_from(self, frame: Frame, now: Signature, share: float) -> None:
        """Learns a picture only once it is old and still true, so that a screen cannot slip into the scene."""
        everywhere = clear_of([], frame.size)
        if share >= CLOSE_SHARE and not self._appearances[0].background:
            self._learn(Appearance(now, Background(frame)))
        if self._candidate and (self._candidate[0].signature.share_in(now, everywhere) or 0) >= CLOSE_SHARE:
            candidate, since_s = self._candidate
            if frame.time_s - since_s < (CHANGE_LEARNED_AFTER_S if share >= KNOWN_SHARE else NEW_VIEW_LEARNED_AFTER_S):
                return
            self._learn(candidate)
        self._candidate = Appearance(now, Background(frame)), frame.time_s

    def _learn(self, new: Appearance) -> None:
        everywhere = clear_of([], (1, 1))
        kept = [each for each in self._appearances if not each.is_provisional]
        for each in kept if new.background else ():
            if (each.signature.share_in(new.signature, everywhere) or 0) >= SAME_SHARE:
                each.background, new = new.background, each
                break
        self._appearances = [new, *(each for each in kept if each is not new)][:MAX_APPEARANCES]
        self.tamper = self._unknown_since_s = None
