"""The ways in which the empty scene has looked, such as by day, by porch light and in infrared."""

from collections.abc import Iterable
from dataclasses import dataclass

from doorface.vision.model.arrays import Image
from doorface.vision.scene.background import Background
from doorface.vision.scene.signature import EVERYWHERE, Signature

# Of an appearance's textured cells: what must match for a view to be of the same scene, and of the same appearance.
KNOWN_SHARE, CLOSE_SHARE, SAME_SHARE = 0.25, 0.6, 0.8
MAX_APPEARANCES = 12


@dataclass(eq=False)
class Appearance:
    """The signature tells whether a view shows it, and is stored. The picture tells where, and is never stored."""

    signature: Signature
    background: Background | None = None


class Appearances:
    def __init__(self, appearances: Iterable[Appearance] = ()) -> None:
        self.all = list(appearances)
        """The one that matched last comes first."""

    @property
    def background(self) -> Background | None:
        """The picture of the latest appearance that has one."""
        return next((each.background for each in self.all if each.background), None)

    def match(self, now: Signature, cells: Image) -> float | None:
        """The best match's share within these cells, or None if they are too few. A known one moves to the front."""
        shares = {each: each.signature.share_in(now, cells) for each in self.all}
        best = max(shares, key=lambda each: shares[each] or 0)
        if (shares[best] or 0) >= KNOWN_SHARE:
            self.all.sort(key=lambda each: each is not best)
        return shares[best]

    def learn(self, new: Appearance) -> None:
        """Adds an appearance, or gives its picture to the one that it repeats."""
        for each in self.all:
            if (each.signature.share_in(new.signature, EVERYWHERE) or 0) >= SAME_SHARE:
                each.background, new = new.background, each
                break
        self.all = [new, *(each for each in self.all if each is not new)][:MAX_APPEARANCES]
