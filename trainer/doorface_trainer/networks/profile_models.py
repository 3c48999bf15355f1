"""Gathers the models that a profile needs."""

from pathlib import Path

from doorface.errors import DoorfaceError
from doorface_trainer.networks.built_in import classic_models
from doorface_trainer.networks.weights import pretrained_models

_GUPTA = {"cascade.xml", "pose.onnx"}
_KUMAR = {"detector.onnx", "screen.npz", "aam.npz", "population.npz"}
BUILT_IN_PROFILES = {"classic": _GUPTA | _KUMAR | {"metric.npz"}, "gupta": _GUPTA, "kumar": _KUMAR}


def profile_models(profile: str, weights: Path | None = None, fitted: Path | None = None) -> dict[str, bytes]:
    if profile in BUILT_IN_PROFILES:
        return {name: content for name, content in classic_models(fitted).items() if name in BUILT_IN_PROFILES[profile]}
    if fitted:
        raise DoorfaceError(f"the {profile} profile uses none of the models from `fit`; add --profile classic")
    return pretrained_models(weights)
