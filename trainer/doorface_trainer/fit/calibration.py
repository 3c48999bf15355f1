"""Fits the centres by which the learned profile calibrates its scores: k-means over many people's features."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from doorface.files.npz import to_npz
from doorface.vision.model.arrays import Floats
from doorface.vision.model.calibration import crowding
from doorface.vision.model.manifold import unit
from doorface.vision.model.profile import Profile, find_faces
from doorface.vision.model.watch import DEFAULT_MIN_FACE_PX
from doorface_trainer.enrol.photo import read_photo
from doorface_trainer.fit.common import Fitted, is_held_out, progress, require
from doorface_trainer.fit.photos import WORKING_SIDE_PX, people_in

CENTRES = 400
# The file is passed on, so no centre may stand for one person's face.
MIN_PEOPLE_PER_CENTRE = 6
MIN_PEOPLE = 60


def fit_calibration(folders: Sequence[Path], profile: Profile, seed: int) -> Fitted:
    faces = dict(_one_face_each(folders, profile))
    training = np.array([features for (_, person), features in faces.items() if not is_held_out(person)])
    held_out = np.array([features for (_, person), features in faces.items() if is_held_out(person)])
    require(len(training), MIN_PEOPLE, "training people with a readable face")
    centres = fit_centres(training, seed)
    findings = [
        f"{len(centres)} centres of the features of {len(training)} people."
        f" Each is the mean of at least {MIN_PEOPLE_PER_CENTRE} of them."
    ]
    if len(held_out):
        low, middle, high = np.quantile(crowding(held_out, centres), [0.05, 0.5, 0.95])
        findings.append(
            f"On {len(held_out)} other people, the median crowding is {middle:.2f},"
            f" and nine in ten lie between {low:.2f} and {high:.2f}."
        )
    return Fitted({"calibration.npz": to_npz({"centres": centres.astype(np.float16)})}, findings)


def fit_centres(features: Floats, seed: int) -> Floats:
    """Unit vectors, from one row for each person. A small cluster is filled up with the faces nearest to it."""
    # Threads would change the order of sums, and with it the bytes of the result.
    with threadpool_limits(1):
        clusters = KMeans(min(CENTRES, len(features) // MIN_PEOPLE_PER_CENTRE), n_init=1, random_state=seed).fit(
            features
        )
    centres = []
    for label, centre in enumerate(clusters.cluster_centers_):
        is_member = clusters.labels_ == label
        members_first = np.lexsort((-features @ centre, ~is_member))
        centres.append(features[members_first[: max(is_member.sum(), MIN_PEOPLE_PER_CENTRE)]].mean(axis=0))
    return unit(np.array(centres))


def _one_face_each(folders: Sequence[Path], profile: Profile) -> Iterator[tuple[tuple[Path, str], Floats]]:
    """Each person, by folder and name, with the features of the largest face in their first readable photo."""
    found = set()
    for folder in folders:
        for photo, person in progress(people_in(folder), "Finding faces"):
            if (folder, person) in found:
                continue
            image = read_photo(photo, WORKING_SIDE_PX)
            faces = find_faces(profile.detector, image, DEFAULT_MIN_FACE_PX)
            view = profile.aligner.align(image, max(faces, key=lambda face: face.box.area)) if faces else None
            if view and not profile.thresholds.readable.flaw(view):
                found.add((folder, person))
                yield (folder, person), profile.extractor.extract(view)
