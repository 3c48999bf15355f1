"""Fits the metric over texture features: PCA, then LDA, so that it discounts what varies within one person."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import scipy.linalg

from doorface.files.npz import to_npz
from doorface.vision.classic.aam.aligner import AamAligner
from doorface.vision.classic.texture import TextureFeatures, describe
from doorface.vision.model.arrays import Floats
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face, upright_crop
from doorface_trainer.fit.common import Fitted, degrade, is_held_out, jitter, progress, require, within_class
from doorface_trainer.fit.photos import FaceFinder, Portrait

PCA_DIMENSIONS = 1400
DIMENSIONS = 220
SHRINKAGE = 0.05
DEGRADED_COPIES = 2
MIN_PEOPLE = 20
FALSE_MATCH_RATE = 1e-3
_CLOSE_UP_PX, _CLOSE_UP_FACE_PX = 144, 88


def fit_metric(folders: Sequence[Path], models: Mapping[str, bytes], seed: int) -> Fitted:
    rng, finder = np.random.default_rng(seed), FaceFinder(models)
    aligner = AamAligner(finder.aam)
    portraits = list(finder.portraits(folders))
    photos = Counter(each.person for each in portraits)
    training = [each for each in portraits if not is_held_out(each.person) and photos[each.person] > 1]
    people = {each.person for each in training}
    require(len(people), MIN_PEOPLE, "training people with two or more photos")
    examples = [
        *training,
        *(_degraded(each, finder, rng) for each in progress(training * DEGRADED_COPIES, "Degrading")),
    ]
    described = np.array(
        [describe(aligner.align(each.grey, each.face).pixels) for each in progress(examples, "Describing")]
    )
    mean = described.mean(axis=0)
    projection = discriminants(described - mean, [each.person for each in examples])
    content = to_npz({"mean": mean, "projection": (projection / np.abs(projection).max()).astype(np.float16)})

    findings = [f"Fitted to {len(training)} photos of {len(people)} people."]
    held_out = [each for each in portraits if is_held_out(each.person)]
    names, pairs = np.array([each.person for each in held_out]), np.triu_indices(len(held_out), 1)
    same = (names[:, np.newaxis] == names)[pairs]
    if same.any() and not same.all():
        extractor = TextureFeatures(content)
        features = np.array([extractor.extract(aligner.align(each.grey, each.face)) for each in held_out])
        cosines = (features @ features.T)[pairs]
        matched = np.mean(cosines[same] > np.quantile(cosines[~same], 1 - FALSE_MATCH_RATE))
        findings.append(
            f"On {len(held_out)} photos of {len(set(names))} other people, it matches {matched:.1%} of the pairs that"
            f" show one person, at one false match in {1 / FALSE_MATCH_RATE:,.0f} pairs."
        )
    return Fitted({"metric.npz": content}, findings)


def discriminants(centred: Floats, people: Sequence[str]) -> Floats:
    """(features, dimensions): the directions in which people differ most, for how much one person varies."""
    features = centred.shape[1]
    kept = min(PCA_DIMENSIONS, len(centred) // 4, features)
    basis = scipy.linalg.eigh(centred.T @ centred, subset_by_index=[features - kept, features - 1])[1]
    residuals, means = within_class((centred @ basis).astype(np.float64), people)
    within = residuals.T @ residuals / len(residuals)
    within += SHRINKAGE * np.trace(within) / kept * np.eye(kept)
    directions = scipy.linalg.eigh(means.T @ means, within)[1][:, ::-1]
    return np.asarray(basis @ directions[:, : min(DIMENSIONS, len(means) - 1)])


def _degraded(portrait: Portrait, finder: FaceFinder, rng: np.random.Generator) -> Portrait:
    grey = degrade(upright_crop(portrait.grey, portrait.face, _CLOSE_UP_PX, _CLOSE_UP_FACE_PX), rng)
    centred = Face(Box.around(_CLOSE_UP_PX / 2, _CLOSE_UP_PX / 2, _CLOSE_UP_FACE_PX, _CLOSE_UP_FACE_PX))
    grey = np.ascontiguousarray(grey[:, ::-1]) if rng.random() < 0.5 else grey
    return Portrait(portrait.person, grey, finder.aam.settle(grey, jitter(centred, rng, 0.03, 0.04, 4)))
