"""Tells new pictures of a resident from pictures of someone else, between two bundles."""

from doorface.vision.model.manifold import unit
from doorface.vision.model.resident import Resident
from doorface.vision.model.thresholds import Thresholds
from doorface_trainer.enrol.likeness import match_likeness


def is_same_person(old: Resident, new: Resident, thresholds: Thresholds) -> bool:
    """Whether every pose of `new` shows the person of `old`. Both must come from the same profile and models.

    One pose of another face is enough to admit that face, so the likeness of the whole would not do.
    """
    before, after = unit(old.manifold.means), unit(new.manifold.means)
    if before.shape[1] != after.shape[1]:
        return False
    centre = unit(before.sum(axis=0))
    likeness = (after @ before.T).max(axis=1).clip(min=after @ centre)
    return bool(likeness.max() >= match_likeness(thresholds) and likeness.min() >= thresholds.same_person_likeness)
