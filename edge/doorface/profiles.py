"""Assembles a profile from a bundle's models. No other device code knows a profile's name."""

from collections.abc import Callable, Mapping

from doorface.detect.yunet import YuNet
from doorface.errors import DoorfaceError
from doorface.profile import Profile, Thresholds
from doorface.recognize.five_point import FivePointAligner
from doorface.recognize.sface import SFace
from doorface.recognize.view import ViewLimits

LEARNED_THRESHOLDS = Thresholds(
    new_track_confidence=0.8,
    readable=ViewLimits(min_size_px=20, min_brightness=12, max_turn_deg=40, min_sharpness=0.04, min_confidence=0.8),
    clear=ViewLimits(min_size_px=32, min_brightness=25, max_turn_deg=35, min_sharpness=0.06, min_confidence=0.88),
    enrolled=ViewLimits(min_size_px=28, min_brightness=25, max_turn_deg=50, min_sharpness=0.06, min_confidence=0.85),
    match_score=0.5,
    decisive_lead=0.15,
    rival_margin=0.1,
    stranger_score=0.45,
    same_person_likeness=0.45,
    other_person_likeness=0.3,
)


def _learned(models: Mapping[str, bytes]) -> Profile:
    return Profile(YuNet(models["yunet.onnx"]), FivePointAligner(), SFace(models["sface.onnx"]), LEARNED_THRESHOLDS)


PROFILES: dict[str, Callable[[Mapping[str, bytes]], Profile]] = {"learned": _learned}


def load_profile(name: str, models: Mapping[str, bytes]) -> Profile:
    if name not in PROFILES:
        raise DoorfaceError(f"the bundle's profile {name!r} is not one that this doorface has; upgrade doorface")
    try:
        return PROFILES[name](models)
    except KeyError as error:
        raise DoorfaceError(f"the bundle lacks the model {error}; build it again") from error
