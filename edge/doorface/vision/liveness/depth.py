"""Whether two views of a face show a solid head. They may be from two moments or from two cameras."""

import numpy as np

from doorface.vision.liveness.evidence import Finding
from doorface.vision.liveness.look import Look
from doorface.vision.liveness.rules import Rule, are_met, margins_of
from doorface.vision.model.arrays import Floats

# Keeps one wild pair from outweighing the others in a mean.
MAX_SHARE = 1.5


def pair_of(first: Look, second: Look, strictness: float) -> Finding | None:
    """The margins by which the relief's movement is a head's, or None if it has not clearly moved."""
    forth = first.since(second)
    if not are_met(margins_of({Rule.TURN: forth.length / strictness, Rule.FIT: forth.mismatch})):
        return None
    # A fit that has gone astray seldom does so alike in both directions.
    back = second.since(first)
    shift = (forth.shift - back.shift) / 2
    length = float(np.linalg.norm(shift)) + 1e-9

    def share(other: Floats) -> float:
        return float(np.clip(other @ shift / length**2, -MAX_SHARE, MAX_SHARE))

    least = length * min(share(forth.shift), share(-back.shift))
    if not are_met(margins_of({Rule.TURN: least / strictness, Rule.FIT: back.mismatch})):
        return None
    measured = {
        Rule.RELIEF: min(forth.relief_share, back.relief_share),
        Rule.GLARE: (forth.nose_mismatch + back.nose_mismatch) / 2,
        Rule.SQUEEZE: forth.squeeze / length,
        Rule.FOLD: share(first.patch.beyond_folds(second.patch).shift),
        Rule.ROLL: share(first.patch.beyond_rolls(second.patch).shift),
        Rule.LANDMARKS: share(forth.landmark_shift),
    }
    return Finding((first, second), margins_of(measured))
