"""Makes a resident of the faces that were selected: recovered, ordinary and confirmed."""

from dataclasses import replace

from doorface.vision.model.arrays import Floats
from doorface.vision.model.manifold import unit
from doorface.vision.model.resident import Resident
from doorface.vision.model.thresholds import Thresholds
from doorface_trainer.enrol.classic import resident_extras
from doorface_trainer.enrol.findings import ExtractedView
from doorface_trainer.enrol.likeness import centre, group_by_likeness, strong_likeness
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
    features = [each.features for each in selection.confirmed]
    usual = centre(selection.subject)

    def halfway(view: ExtractedView) -> Floats:
        """Everyone in sunglasses looks somewhat alike. Halfway to the usual face, less of that is enrolled."""
        return unit(view.features + usual)

    for group in group_by_likeness(features, strong_likeness(thresholds), MAX_CONFIRMED_POSES):
        added.append(fit_manifold([selection.confirmed[index] for index in group], halfway, max_poses=1))
    return replace(resident, manifold=join_manifolds([resident.manifold, *added])) if added else resident
