"""What the build's report shows of each person."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doorface.vision.model.manifold import TRANSITION_STEP_S, Manifold
from doorface_trainer.enrol.extraction import Sample
from doorface_trainer.enrol.outcome import Enrolment, Outcome
from doorface_trainer.enrol.poses import missing_directions, name_directions
from doorface_trainer.pages import render

PICTURES_PER_POSE = 4


@dataclass(frozen=True)
class PoseCluster:
    index: int
    views: int
    pictures: list[bytes]
    direction: str
    yaw_deg: float


@dataclass(frozen=True)
class PoseSummary:
    clusters: list[PoseCluster]
    """From the picture's left to its right."""
    transitions: list[list[float]] | None
    """In the clusters' order. Photos show none."""
    missing: list[str] | None
    """None in a profile that has no landmarks."""


def summarise_poses(enrolment: Enrolment) -> PoseSummary:
    assert enrolment.resident
    manifold, subject = enrolment.resident.manifold, enrolment.selection.subject
    samples = [sample for each in subject for sample in each.samples]
    poses = [sample.pose for sample in samples if sample.pose]
    directions = name_directions(poses) if len(poses) == len(samples) else []
    clusters = sorted(_clusters(manifold, samples, directions), key=lambda cluster: cluster.yaw_deg)
    order = [cluster.index for cluster in clusters]
    moves = len(samples) > len(subject) and len(clusters) > 1
    return PoseSummary(
        clusters,
        manifold.transitions[np.ix_(order, order)].tolist() if moves else None,
        missing_directions(directions) if directions else None,
    )


def _clusters(manifold: Manifold, samples: Sequence[Sample], directions: Sequence[str]) -> list[PoseCluster]:
    features = np.array([sample.features for sample in samples])
    distances = np.linalg.norm(features[:, np.newaxis] - manifold.means, axis=2)
    clusters = []
    for pose in np.unique(distances.argmin(axis=1)):
        members = np.flatnonzero(distances.argmin(axis=1) == pose)
        # From the most typical view to the least, since a face that does not belong would be among the last.
        members = members[np.argsort(distances[members, pose])]
        shown = members[np.unique(np.linspace(0, len(members) - 1, PICTURES_PER_POSE).round().astype(int))]
        turns = [each.yaw_deg for index in members.tolist() if (each := samples[index].pose)]
        direction = Counter(directions[index] for index in members.tolist()).most_common(1)[0][0] if directions else ""
        pictures = [samples[index].picture for index in shown]
        clusters.append(PoseCluster(int(pose), len(members), pictures, direction, float(np.median(turns or [0]))))
    return clusters


def build_report(outcome: Outcome, **facts: object) -> str:
    enrolled = [each for each in outcome.enrolments if each.resident]
    return render(
        "build.html",
        outcome=outcome,
        poses={each: summarise_poses(each) for each in enrolled},
        portraits={
            each.selection.folder.person: max(each.selection.subject, key=lambda face: face.prominence).picture
            for each in enrolled
        },
        step_s=TRANSITION_STEP_S,
        **facts,
    )
