"""Sorts fetched pictures into a folder for each face."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from doorface.errors import DoorfaceError
from doorface.store.sightings import Sighting
from doorface.vision.model.arrays import Floats
from doorface.vision.model.profile import Profile, find_faces
from doorface_trainer.photo import read_photo
from doorface_trainer.sync.pull import UNGROUPED, make_private_folder

UNCLEAR = "unclear"
_GROUP = re.compile(r"group-(\d+)")


def group_pictures(output: Path, profile: Profile) -> dict[Path, int]:
    """Empties UNGROUPED into new folders, and returns each with its count. Earlier groups are the user's, and stay."""
    pictures = sorted((output / UNGROUPED).glob("*@*.jpg"))
    features = {path: each for path in pictures if (each := _features(path, profile)) is not None}
    readable = list(features)
    groups = [[readable[index] for index in members] for members in by_likeness(list(features.values()), profile)]
    taken = [int(match[1]) for path in output.iterdir() if (match := _GROUP.match(path.name))]
    folders = {
        output / f"group-{number:03}{_hint(group)}": group
        for number, group in enumerate(groups, max(taken, default=0) + 1)
    }
    if unclear := [path for path in pictures if path not in features]:
        folders[output / UNCLEAR] = unclear
    for folder, group in folders.items():
        make_private_folder(folder)
        for path in group:
            path.replace(folder / path.name)
    with suppress(OSError):
        (output / UNGROUPED).rmdir()
    return {folder: len(group) for folder, group in folders.items()}


def by_likeness(features: Sequence[Floats], profile: Profile) -> list[list[int]]:
    """Indices, largest group first. It takes the likeness that names a resident: a mixed group would be enrolled."""
    if len(features) < 2:
        return [[0]] if features else []
    tree = linkage(np.array(features), "average", "cosine")
    labels = fcluster(tree, 1 - profile.thresholds.match_score, "distance")
    return sorted(
        (np.flatnonzero(labels == label).tolist() for label in set(labels)), key=lambda each: (-len(each), each)
    )


def _features(path: Path, profile: Profile) -> Floats | None:
    try:
        picture = read_photo(path)
    except DoorfaceError:
        return None
    limits = profile.thresholds.readable
    centre = np.array(picture.shape[1::-1]) / 2
    # The visitor is in the middle; a companion may be at the edge.
    faces = find_faces(profile.detector, picture, max(limits.min_size_px, min(picture.shape[:2]) / 4))
    if not faces:
        return None
    view = profile.aligner.align(picture, min(faces, key=lambda face: np.linalg.norm(face.box.centre - centre)))
    return None if limits.flaw(view) else profile.extractor.extract(view)


def _hint(group: Sequence[Path]) -> str:
    """Whom the doors took most of the group for."""
    named = Counter(Sighting.of(path.name.rpartition("@")[2]).person_id for path in group)
    person_id, count = named.most_common(1)[0]
    return f"-{person_id}" if person_id and count > len(group) / 2 else ""
