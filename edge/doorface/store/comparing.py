"""Compares files of faces, so that a rollout can tell new pictures of a resident from someone else's."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from doorface.access.entries import Enrolled, Marked, Sent
from doorface.access.log import Log
from doorface.access.proposal import Margins
from doorface.bundle.manifest import Listed, Manifest
from doorface.bundle.person_file import from_arrays
from doorface.files.npz import from_npz
from doorface.vision.look_alikes import look_alike_margins
from doorface.vision.model.arrays import Floats
from doorface.vision.model.manifold import unit
from doorface.vision.model.thresholds import Thresholds
from doorface.vision.profiles import thresholds_of

# A marked face's features shift a little with the residents whom they are kept apart from.
SAME_MARKED_FACE = 0.9


class FileComparer:
    """An `access.proposal.Comparer` for one bundle. `content` gives a file by its hash, or None."""

    def __init__(self, log: Log, manifest: Manifest, content: Callable[[str], bytes | None]) -> None:
        self._content, self._thresholds = cache(content), thresholds_of(manifest.profile)
        others = {each.bundle for each in log.of_kind(Sent) if each.profile != manifest.profile}
        entries: list[Enrolled | Marked] = [*log.of_kind(Enrolled), *log.of_kind(Marked)]
        self._of_other_profiles = {each.file for each in entries if each.bundle in others}

    def has(self, file: str) -> bool:
        return self._content(file) is not None

    def shows_only(self, new: str, old: str) -> bool | None:
        pair = self._rows(new, old, "manifold.means")
        return pair and is_same_person(*pair, self._thresholds)

    def forgotten(self, new: str, old: str) -> int | None:
        pair = self._rows(new, old, "features")
        return pair and int(np.sum((pair[1] @ pair[0].T).max(axis=1) < SAME_MARKED_FACE))

    def margins(self, people: Sequence[Listed]) -> Margins:
        files = [(listed.person, self._content(listed.sha256)) for listed in people]
        residents = [from_arrays(person, from_npz(content)) for person, content in files if content]
        return look_alike_margins(residents, self._thresholds)

    def _rows(self, new: str, old: str, array: str) -> tuple[Floats, Floats] | None:
        contents = self._content(new), self._content(old)
        if contents[0] and contents[1] and not {new, old} & self._of_other_profiles:
            with suppress(KeyError):
                after, before = (unit(from_npz(content or b"")[array]) for content in contents)
                return (after, before) if after.shape[1:] == before.shape[1:] else None
        return None


def is_same_person(new: Floats, old: Floats, thresholds: Thresholds) -> bool:
    """Whether every pose of `new` shows the person of `old`. Each is a manifold's means, as unit vectors.

    One pose of another face is enough to admit that face, so the likeness of the whole would not do.
    """
    likeness = (new @ old.T).max(axis=1).clip(min=new @ unit(old.sum(axis=0)))
    return bool(likeness.max() >= thresholds.match_score and likeness.min() >= thresholds.same_person_likeness)
