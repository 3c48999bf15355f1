"""Makes a resident of the faces that were selected: recovered, ordinary and confirmed."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from doorface.vision.model.arrays import Floats
from doorface.vision.model.manifold import Manifold, unit
from doorface.vision.model.resident import Resident
from doorface.vision.model.thresholds import Thresholds
from doorface_trainer.enrol.classic import resident_extras
from doorface_trainer.enrol.findings import ExtractedView
from doorface_trainer.enrol.likeness import centre, confirmed_likeness, group_by_likeness, strong_likeness
from doorface_trainer.enrol.manifold import fit_manifold, join_manifolds
from doorface_trainer.enrol.subject import Selection

# Each is one more chance for a stranger to match.
MAX_CONFIRMED_POSES = 6


def fit_resident(selection: Selection, thresholds: Thresholds) -> Resident:
    """Confirmed faces get poses of their own, so that they neither blur the usual face nor are lost in it."""
    folder = selection.folder
    ordinary = [each for each in selection.subject if each.file != folder.recovered]
    recovered = selection.findings[folder.recovered].recovered if folder.recovered else None
    resident = recovered or Resident(folder.person, fit_manifold(ordinary), extras=resident_extras(ordinary))
    added = [fit_manifold(ordinary)] if recovered and ordinary else []
    added += _confirmed_poses(selection, thresholds)
    return replace(resident, manifold=join_manifolds([resident.manifold, *added])) if added else resident


def _confirmed_poses(selection: Selection, thresholds: Thresholds) -> Iterator[Manifold]:
    """A pose for each group of confirmed faces, between it and the usual face.

    Everyone in sunglasses looks somewhat alike, so a pose goes only as far towards the group as naming it takes.
    """
    usual, needed = centre(selection.subject), confirmed_likeness(thresholds)
    features = [each.features for each in selection.confirmed]
    for indices in group_by_likeness(features, strong_likeness(thresholds), MAX_CONFIRMED_POSES):
        group = [selection.confirmed[index] for index in indices]
        if (likeness := float(centre(group) @ usual)) < needed:
            # Spherical interpolation, to the point whose likeness to the group is `needed`.
            whole, rest = math.acos(likeness), math.acos(needed)
            yield fit_manifold(group, partial(_mixed, math.sin(whole - rest), math.sin(rest) * usual), max_poses=1)


def _mixed(share: float, added: Floats, view: ExtractedView) -> Floats:
    return unit(share * view.features + added)
