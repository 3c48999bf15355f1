"""The thresholds that keep an absent person from being named as a look-alike who remains."""

from collections.abc import Sequence
from dataclasses import replace

from doorface.store.state import LookAlikes
from doorface.vision.look_alikes import look_alike_thresholds
from doorface.vision.model.resident import Resident


def thresholds_for(profile_name: str, absent: Sequence[Resident], remaining: Sequence[Resident]) -> LookAlikes:
    """Only for those absent people who have a look-alike."""
    found: dict[str, dict[str, float]] = {}
    for person in absent:
        # A file from a bundle of another profile cannot be compared.
        width = person.manifold.means.shape[1]
        others = [each for each in remaining if each.person.id != person.person.id]
        comparable = [each for each in others if each.manifold.means.shape[1] == width]
        for key, score in look_alike_thresholds(profile_name, [person], comparable).items():
            scores = found.setdefault(person.person.id, {})
            scores[key] = max(score, scores.get(key, score))
    return found


def with_thresholds(residents: Sequence[Resident], look_alikes: LookAlikes) -> list[Resident]:
    """Sets each `min_score`. A look-alike who is among the residents competes for her own face, and raises nothing."""
    present = {resident.person.id for resident in residents}
    raised = [scores for key, scores in look_alikes.items() if key not in present]
    return [
        replace(each, min_score=max([each.min_score, *(s[each.person.id] for s in raised if each.person.id in s)]))
        for each in residents
    ]
