"""Finds residents whom the door would struggle to tell apart."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from doorface.vision.model.events import Person
from doorface.vision.model.resident import Resident
from doorface.vision.model.thresholds import Thresholds
from doorface.vision.recognize.gallery import Gallery
from doorface_trainer.enrol.subject import Group

VIEWS_COMPARED = 15


@dataclass(frozen=True)
class AlikePair:
    first: Person
    second: Person
    score: float
    """The median score of one's views against the other's manifold, whichever way round is higher."""


def too_alike(residents: list[Resident], subjects: Mapping[Person, Group], thresholds: Thresholds) -> list[AlikePair]:
    """Pairs who score within the rival margin of a match, the closest first."""
    if len(residents) < 2:
        return []
    gallery = Gallery([resident.manifold for resident in residents], thresholds.calibration)
    rows = []
    for resident in residents:
        views = [view.features for each in subjects[resident.person] for view in each.views]
        spread = views[:: max(1, len(views) // VIEWS_COMPARED)]
        rows.append(np.median([gallery.score(view, gallery.prior, 0)[0] for view in spread], axis=0))
    scores = np.maximum(rows, np.transpose(rows))
    close = np.argwhere(np.triu(scores >= thresholds.match_score - thresholds.rival_margin, 1))
    pairs = [AlikePair(residents[one].person, residents[two].person, float(scores[one, two])) for one, two in close]
    return sorted(pairs, key=lambda pair: -pair.score)
