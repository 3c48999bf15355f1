"""What the build's report shows of each person."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doorface.vision.model.manifold import TRANSITION_STEP_S, Manifold
from doorface_trainer.enrol.findings import ExtractedView
from doorface_trainer.enrol.outcome import Enrolment, Outcome
from doorface_trainer.enrol.pages import render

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


def summarise_poses(enrolment: Enrolment) -> PoseSummary:
    """The clusters of the ordinary views. Recovered poses have no pictures, and confirmed files are shown apart."""
    assert enrolment.resident
    manifold, views = enrolment.resident.manifold, enrolment.views
    if not views:
        return PoseSummary([], None)
    clusters = sorted(_clusters(manifold, views, enrolment.directions), key=lambda cluster: cluster.yaw_deg)
    order = [cluster.index for cluster in clusters]
    moves = len(views) > len(enrolment.selection.subject) and len(clusters) > 1
    return PoseSummary(clusters, manifold.transitions[np.ix_(order, order)].tolist() if moves else None)


def _clusters(manifold: Manifold, views: Sequence[ExtractedView], directions: Sequence[str]) -> list[PoseCluster]:
    features = np.array([view.features for view in views])
    distances = np.linalg.norm(features[:, np.newaxis] - manifold.means, axis=2)
    clusters = []
    for pose in np.unique(distances.argmin(axis=1)):
        members = np.flatnonzero(distances.argmin(axis=1) == pose)
        # From the most typical view to the least, since a face that does not belong would be among the last.
        members = members[np.argsort(distances[members, pose])]
        shown = members[np.unique(np.linspace(0, len(members) - 1, PICTURES_PER_POSE).round().astype(int))]
        yaws = [each.yaw_deg for index in members.tolist() if (each := views[index].pose)]
        direction = Counter(directions[index] for index in members.tolist()).most_common(1)[0][0] if directions else ""
        pictures = [views[index].picture for index in shown]
        clusters.append(PoseCluster(int(pose), len(members), pictures, direction, float(np.median(yaws or [0]))))
    return clusters


def build_report(outcome: Outcome, **facts: object) -> str:
    enrolled = [each for each in outcome.enrolments if each.resident]
    return render(
        "build.html",
        outcome=outcome,
        poses={each: summarise_poses(each) for each in enrolled},
        portraits={each.person: each.picture for each in outcome.enrolments},
        step_s=TRANSITION_STEP_S,
        **facts,
    )
