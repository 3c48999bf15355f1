"""Which attacks each liveness rule stops: an attack is played again without each rule that may have held it back."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np

from doorface.vision.liveness.rules import Rule
from doorface.vision.model.arrays import Floats
from doorface.vision.network import Network
from doorface.vision.pipeline import TrackState
from measure.attacks import STILLS, VIDEOS
from measure.study import Study
from measure.tables import table
from measure.trials import Outcome, Showing

OF_TWO_CAMERAS = {
    Rule.DISPARITY,
    Rule.OTHER_MOMENTS,
    Rule.CREASES,
    Rule.HEAD_SHAPE,
    Rule.CROSS,
    Rule.ONE_FACE,
    Rule.WATCHED,
    Rule.SWAY,
    Rule.IN_STEP,
}
# These decide which pairs and checks count, so they have no margin on the track.
OF_PAIRS = {Rule.TURN, Rule.FIT, Rule.GRADUAL}
OF_CHECKS = {Rule.OUTLINE, Rule.BACKDROP, Rule.SHADE, Rule.DAPPLE, Rule.STRAIGHT_EDGE}
CHECK_TOTALS = {Rule.CHECKS, Rule.CHECKS_SHARE, Rule.LATEST_CHECKS}
# Each showing may be played a dozen times, so these attacks stand for the rest.
ATTACKS = (
    "Part of the view, no bezel, among leaves' shadows",
    "After a cut-out of its first frame",
    "Between cut-outs of its first and last frames",
    "From the very first start, bezel, on a stand",
    "Cut-out, folded 40° down the nose, turned ±30°",
    "Cut-out, folded 80° down the nose, turned ±30°",
    "Cut-out, glossy, flexed and blurred, at 30 frames a second",
    "A stranger walks up, and raises a cut-out",
    "The same, folded 40° and turned ±30°",
)


@contextmanager
def without(*rules: Rule) -> Iterator[None]:
    """Takes the rules out, which the door itself has no way to do."""
    margin = Rule.margin
    with patch.object(Rule, "margin", lambda rule, measured: 1.0 if rule in rules else margin(rule, measured)):
        yield


@contextmanager
def _remembering_networks() -> Iterator[None]:
    """A replay asks the networks what the last one did."""
    run = Network.run

    @cache
    def remembered(network: Network, content: bytes, shape: tuple[int, ...], outputs: tuple[str, ...]) -> list[Floats]:
        return run(network, np.frombuffer(content, np.float32).reshape(shape), list(outputs) or None)

    def recall(network: Network, batch: Floats, outputs: Any = None) -> list[Floats]:
        return remembered(network, batch.tobytes(), batch.shape, tuple(outputs or ()))

    with patch.object(Network, "run", recall):
        yield


def sole_guards(study: Study, showing: Showing) -> tuple[Outcome, set[Rule]]:
    """The attack's outcome, and the rules without any one of which it would get in.

    An attack that never gave a pair of views is far from getting in, and is not played again.
    """
    showing, profile = replace(showing, images=list(showing.images)), study.profile("learned")
    suspects: set[Rule] = set()

    def note(tracks: list[TrackState]) -> None:
        for track in tracks:
            broken = {rule for rule, margin in track.margins.items() if margin < 0}
            if Rule.RELIEF in track.margins:
                suspects.update(broken if len(broken) == 1 else ())
                suspects.update(OF_CHECKS if broken and broken <= CHECK_TOTALS else ())
                suspects.update(() if broken & CHECK_TOTALS else OF_PAIRS)

    def gets_in_without(rule: Rule) -> bool:
        with without(rule):
            return showing.watched_by(profile).authenticated_s is not None

    with _remembering_networks():
        outcome = showing.watched_by(profile, note)
        return outcome, set(filter(gets_in_without, suspects if outcome.authenticated_s is None else ()))


def report(study: Study) -> str:
    stopped: dict[Rule, Counter[str]] = defaultdict(Counter)
    for name in ATTACKS:
        for showing in (STILLS | VIDEOS)[name](study):
            for rule in sole_guards(study, showing)[1]:
                stopped[rule][name] += 1
    rows = [
        [
            f"`{rule.name.lower()}`",
            stopped[rule].total(),
            "; ".join(f"{a} ({n})" for a, n in stopped[rule].most_common(3)),
        ]
        for rule in Rule
        if rule not in OF_TWO_CAMERAS
    ]
    return table(["Without", "More get in", "Above all"], rows)


SECTIONS = {"liveness-ablation": report}
