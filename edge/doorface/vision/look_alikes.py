"""Raises a resident's threshold when a look-alike leaves the door, and so no longer competes for her own face."""

from collections.abc import Sequence

import numpy as np

from doorface.vision.model.manifold import unit
from doorface.vision.model.resident import Resident
from doorface.vision.model.thresholds import Thresholds
from doorface.vision.recognize.gallery import Gallery

# The threshold lies this share of the way from the look-alike's usual score to 1, since low scores scatter more.
MARGIN_SHARE = 0.16


def look_alike_margins(residents: Sequence[Resident], thresholds: Thresholds) -> dict[str, dict[str, float]]:
    """For each person's id, the margins that the others need while that person is absent.

    One rounded number says nothing of a face, so it may be kept after the absent person's file is erased.
    """
    if not residents:
        return {}
    gallery = Gallery([resident.manifold for resident in residents], thresholds.calibration)
    found = {}
    for absent in residents:
        # A pose's mean is shorter than its views by as much as they scatter, so this is their mean score.
        scores = [
            np.linalg.norm(mean) * gallery.score(unit(mean), gallery.prior, 0)[0] for mean in absent.manifold.means
        ]
        usual = np.max(scores, axis=0)
        needed = usual + MARGIN_SHARE * (1 - usual)
        found[absent.person.id] = {
            other.person.id: margin_of(float(score), thresholds)
            for other, score in zip(residents, needed, strict=True)
            if other is not absent and score > thresholds.match_score
        }
    return found


def margin_of(score: float, thresholds: Thresholds) -> float:
    """How far a score lies above the usual threshold, as a share of the way to 1."""
    return round((score - thresholds.match_score) / (1 - thresholds.match_score), 3)


def min_score(margin: float, thresholds: Thresholds) -> float:
    """The inverse of `margin_of`."""
    return round(thresholds.match_score + margin * (1 - thresholds.match_score), 3)
