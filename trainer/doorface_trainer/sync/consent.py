"""Finds the changes in a push that let a new face in without adding a name. They need consent too."""

import numpy as np

from doorface.bundle.archive import Bundle
from doorface.bundle.manifest import Listed, Manifest, names
from doorface.bundle.person_file import from_arrays
from doorface.files.npz import from_npz
from doorface.store.state import changed_rules
from doorface.vision.model.arrays import Floats
from doorface.vision.profiles import STRANGERS, thresholds_of
from doorface_trainer.enrol.compare import is_same_person
from doorface_trainer.sync.hosts import Door
from doorface_trainer.sync.survey import Survey, export_files

# A marked face's features shift a little with the residents whom they are kept apart from.
SAME_MARKED_FACE = 0.9


class Comparison:
    """Compares a bundle with what doors hold. A file that several doors hold is fetched once."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._residents = {each.person.id: each for each in bundle.residents}
        self._old_files: dict[str, bytes] = {}

    def doubts(self, door: Door, found: Survey, chosen: Manifest) -> list[str]:
        """Each is a phrase for the plan. Doubt is also what cannot be compared."""
        old = found.state.current
        if not old:
            return []
        held = {listed.id: listed.sha256 for listed in old.people}
        updated = [listed for listed in chosen.people if held.get(listed.id, listed.sha256) != listed.sha256]
        marked = old.models.get(STRANGERS) if old.models.get(STRANGERS) != chosen.models.get(STRANGERS) else None
        wanted = {held[listed.id] for listed in updated} | ({marked} if marked else set())
        if not found.is_outdated and old.profile == chosen.profile and (lacking := wanted - self._old_files.keys()):
            self._old_files |= export_files(door, lacking)
        files = self._old_files if old.profile == chosen.profile else {}
        unknown = [listed for listed in updated if held[listed.id] not in files]
        other = [each for each in updated if each not in unknown and not self._is_same(each, files[held[each.id]])]
        doubts = [f"lets ANOTHER FACE in as {names(other)}"] if other else []
        if unbound := [listed for listed in changed_rules(found.state, chosen) if not listed.rules]:
            doubts.append(f"LIFTS all dates and hours of {names(unbound)}")
        if unknown:
            why = " (upgrade doorface on it)" if found.is_outdated else ""
            doubts.append(f"cannot compare the new face of {names(unknown)} with the door's{why}")
        return doubts + (self._forgotten(files.get(marked)) if marked else [])

    def _is_same(self, listed: Listed, old_file: bytes) -> bool:
        old, new = from_arrays(listed.person, from_npz(old_file)), self._residents[listed.id]
        is_comparable = old.manifold.means.shape[1] == new.manifold.means.shape[1]
        return is_comparable and is_same_person(old, new, thresholds_of(self._bundle.profile))

    def _forgotten(self, old_file: bytes | None) -> list[str]:
        if STRANGERS not in self._bundle.models:
            return ["FORGETS every marked stranger"]
        if not old_file:
            return ["cannot tell whether it keeps every marked stranger"]
        old, new = _features(old_file), _features(self._bundle.models[STRANGERS])
        kept = int(np.sum((old @ new.T).max(axis=1) >= SAME_MARKED_FACE)) if old.shape[1] == new.shape[1] else 0
        return [f"FORGETS {len(old) - kept} of {len(old)} marked strangers' faces"] if kept < len(old) else []


def _features(file: bytes) -> Floats:
    return from_npz(file)["features"]
