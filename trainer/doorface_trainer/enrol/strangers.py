"""Turns the faces that a household has marked as strangers' into the bundle's model of strangers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doorface.vision.model.arrays import Floats
from doorface.vision.model.manifold import unit
from doorface.vision.model.resident import Resident
from doorface.vision.model.thresholds import Thresholds
from doorface_trainer.enrol.findings import Appearance
from doorface_trainer.enrol.subject import Group

# Each costs the door a dot product for every view, and is one more chance to resemble a resident.
MAX_STRANGERS = 500


@dataclass(frozen=True, eq=False)
class Strangers:
    features: Floats
    """(kept, features)"""
    kept: set[Appearance]
    resembles: dict[Appearance, str]
    """The faces that the door could have taken for a resident, with the name."""


def fit_strangers(marked: Group, residents: Sequence[Resident], thresholds: Thresholds) -> Strangers:
    """Keeps the marked faces. Beyond the limit, it drops those least like a resident, who get no name anyway."""
    centres = unit(np.array([resident.manifold.means.mean(axis=0) for resident in residents]))
    likeness = {each: centres @ each.features for each in marked}
    kept = sorted(marked, key=lambda each: -likeness[each].max())[:MAX_STRANGERS]
    features = [_apart(each.features, centres, thresholds.match_score) for each in kept]
    resembles = {
        each: residents[int(likeness[each].argmax())].person.name
        for each in kept
        if likeness[each].max() >= thresholds.match_score
    }
    return Strangers(np.array(features, np.float32), set(kept), resembles)


def _apart(face: Floats, centres: Floats, max_likeness: float) -> Floats:
    """Lowers a face's likeness to each resident to `max_likeness`, and keeps all that sets it apart from them.

    A look-alike still matches the result. A resident whose own picture was marked by mistake mostly does not.
    """
    for resident in centres[np.argsort(centres @ face, kind="stable")]:
        if (likeness := resident @ face) > max_likeness:
            face = max_likeness * resident + math.sqrt(1 - max_likeness**2) * unit(face - likeness * resident)
    return unit(face)
