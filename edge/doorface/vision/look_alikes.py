"""Raises a resident's threshold when a look-alike leaves the door, and so no longer competes for her own face."""

from collections.abc import Sequence

import numpy as np

from doorface.vision.model.manifold import unit
from doorface.vision.model.resident import Resident
from doorface.vision.profiles import thresholds_of
from doorface.vision.recognize.gallery import Gallery

# The threshold lies this share of the way from the look-alike's usual score to 1, since low scores scatter more.
MARGIN_SHARE = 0.16


def look_alike_thresholds(
    profile_name: str, absent: Sequence[Resident], remaining: Sequence[Resident]
) -> dict[str, float]:
    """The `min_score` of each remaining resident who needs one once the absent are gone, by person id.

    One rounded number says nothing of a face, so it may be kept after the absent person's file is erased.
    """
    if not absent or not remaining:
        return {}
    thresholds = thresholds_of(profile_name)
    gallery = Gallery([resident.manifold for resident in remaining], thresholds.calibration)
    # A pose's mean is shorter than its views by as much as they scatter, so this is their mean score.
    usual = np.max(
        [
            np.linalg.norm(mean) * gallery.score(unit(mean), gallery.prior, 0)[0]
            for resident in absent
            for mean in resident.manifold.means
        ],
        axis=0,
    )
    needed = usual + MARGIN_SHARE * (1 - usual)
    return {
        resident.person.id: round(float(score), 3)
        for resident, score in zip(remaining, needed, strict=True)
        if score > thresholds.match_score
    }
