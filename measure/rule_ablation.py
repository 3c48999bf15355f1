"""Which attacks each liveness rule stops: every attack is played again without each rule that it broke."""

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
from measure.attacks import STILLS, VIDEOS
from measure.study import Study
from measure.tables import table
from measure.trials import Showing


@contextmanager
def without(*rules: Rule) -> Iterator[set[Rule]]:
    """Takes the rules out, which the door itself has no way to do. Yields the set of other rules that get broken."""
    margin, broken = Rule.margin, set()

    def lenient(rule: Rule, measured: float) -> float:
        if rule in rules:
            return 1.0
        if (result := margin(rule, measured)) < 0:
            broken.add(rule)
        return result

    with patch.object(Rule, "margin", lenient):
        yield broken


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


def sole_guards(study: Study, showing: Showing) -> set[Rule]:
    """The rules without any one of which this attack would get in."""
    showing, profile = replace(showing, images=list(showing.images)), study.profile("learned")

    def gets_in_without(rule: Rule) -> bool:
        with without(rule):
            return showing.watched_by(profile).authenticated_s is not None

    with _remembering_networks():
        with without() as broken:
            if showing.watched_by(profile).authenticated_s is not None:
                return set()
        return set(filter(gets_in_without, broken))


def report(study: Study) -> str:
    stopped: dict[Rule, Counter[str]] = defaultdict(Counter)
    for name, trial in (STILLS | VIDEOS).items():
        for showing in trial(study):
            for rule in sole_guards(study, showing):
                stopped[rule][name] += 1
    rows = [
        [
            f"`{rule.name.lower()}`",
            stopped[rule].total(),
            "; ".join(f"{a} ({n})" for a, n in stopped[rule].most_common(2)),
        ]
        for rule in Rule
    ]
    return table(["Without", "More get in", "Above all"], rows)


SECTIONS = {"liveness-ablation": report}
