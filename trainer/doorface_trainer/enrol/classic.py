"""What only the papers' profiles enrol: Gupta's manifold of crops, and Kumar's class of AAM parameters."""

from collections.abc import Sequence

import numpy as np

from doorface.vision.classic.aam.aligner import AamView
from doorface.vision.classic.aam.mahalanobis import AppearanceClass
from doorface.vision.classic.randomised import RandomisedSearch
from doorface.vision.classic.weber import crop_features
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.profile import Profile
from doorface.vision.model.view import View
from doorface_trainer.enrol.findings import Appearance
from doorface_trainer.enrol.manifold import fit_manifold


def view_extras(profile: Profile, image: Image, view: View) -> dict[str, Floats]:
    """The further vectors of a view that the profile's stages need. The default profile needs none."""
    extras = {}
    if isinstance(profile.locator, RandomisedSearch):
        extras["crop"] = crop_features(image, view.face)
    if isinstance(view, AamView):
        extras["parameters"] = view.parameters
    return extras


def resident_extras(appearances: Sequence[Appearance]) -> dict[str, dict[str, Floats]]:
    """The groups of arrays that are fitted to those vectors."""
    views = [view for each in appearances for view in each.views]
    extras = {}
    if "crop" in views[0].extras:
        extras["crops"] = vars(fit_manifold(appearances, lambda view: view.extras["crop"]))
    if "parameters" in views[0].extras:
        parameters = np.array([view.extras["parameters"] for view in views])
        centroid, covariance = parameters.mean(axis=0), np.cov(parameters.T, bias=True)
        extras["appearance"] = vars(AppearanceClass(centroid.astype(np.float32), covariance.astype(np.float32)))
    return extras
