"""Assembles a profile from a bundle's models. No other device code knows a profile's name."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from doorface.errors import DoorfaceError
from doorface.files.names import STRANGERS
from doorface.files.npz import from_npz
from doorface.vision.detect.yunet import YuNet
from doorface.vision.model.calibration import Calibration
from doorface.vision.model.profile import MakeMatcher, Models, Profile
from doorface.vision.model.thresholds import Thresholds
from doorface.vision.model.view import ViewLimits
from doorface.vision.recognize.brighten import Brightened
from doorface.vision.recognize.five_point import FivePointAligner
from doorface.vision.recognize.matcher import ManifoldMatcher
from doorface.vision.recognize.sface import SFace

LEARNED_THRESHOLDS = Thresholds(
    new_track_confidence=0.8,
    readable=ViewLimits(min_size_px=20, min_brightness=12, max_yaw_deg=40, min_sharpness=0.04, min_confidence=0.8),
    clear=ViewLimits(min_size_px=32, min_brightness=25, max_yaw_deg=35, min_sharpness=0.06, min_confidence=0.88),
    oblique=ViewLimits(min_size_px=32, min_brightness=25, max_yaw_deg=55, min_sharpness=0.06, min_confidence=0.8),
    enrolled=ViewLimits(min_size_px=28, min_brightness=25, max_yaw_deg=50, min_sharpness=0.06, min_confidence=0.85),
    match_score=0.5,
    decisive_lead=0.15,
    rival_margin=0.1,
    stranger_score=0.45,
    reject_score=0.33,
    same_person_likeness=0.45,
    other_person_likeness=0.3,
    # Relatives set `match_score`. Unrelated people reach it so seldom that it takes many residents to add much risk.
    small_household=128,
    # It is part of the program, so that bundles gain from it whenever they were built.
    calibration=Calibration(Path(__file__).parent / "recognize" / "calibration.npz"),
)
# By name, so that a door loads the papers' code only if its bundle uses it.
PROFILES = {
    "learned": "doorface.vision.profiles:learned",
    "classic": "doorface.vision.classic.profiles:classic",
    "gupta": "doorface.vision.classic.profiles:gupta",
    "kumar": "doorface.vision.classic.profiles:kumar",
}
_THRESHOLDS = {
    "learned": "doorface.vision.profiles:LEARNED_THRESHOLDS",
    **{name: f"doorface.vision.classic.profiles:{name.upper()}_THRESHOLDS" for name in ("classic", "gupta", "kumar")},
}


def learned(models: Models, matcher: MakeMatcher) -> Profile:
    detector, extractor = YuNet(models["yunet.onnx"]), Brightened(SFace(models["sface.onnx"]))
    return Profile(detector, FivePointAligner(), extractor, matcher, LEARNED_THRESHOLDS, liveness=True, pooling_s=1.0)


def thresholds_of(name: str) -> Thresholds:
    """A profile's thresholds, without loading its models."""
    _check_name(name)
    thresholds: Thresholds = resolve_name(_THRESHOLDS[name])
    return thresholds


def _check_name(name: str) -> None:
    if name not in PROFILES:
        raise DoorfaceError(f"the bundle's profile {name!r} is not one that this doorface has; upgrade doorface")


def load_profile(name: str, models: Models) -> Profile:
    _check_name(name)
    assemble: Callable[[Models, MakeMatcher], Profile] = resolve_name(PROFILES[name])
    strangers = from_npz(models[STRANGERS])["features"] if STRANGERS in models else None
    try:
        return assemble(
            models, partial(ManifoldMatcher, strangers=strangers, calibration=thresholds_of(name).calibration)
        )
    except KeyError as error:
        raise DoorfaceError(f"the bundle lacks the model {error}; build it again") from error
