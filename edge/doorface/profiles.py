"""Assembles a profile from a bundle's models. No other device code knows a profile's name."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from doorface.aam.aligner import AamAligner
from doorface.aam.mahalanobis import ParameterFeatures, Population
from doorface.aam.search import AamSearch
from doorface.detect.classic import ClassicDetector
from doorface.detect.ica_svm import IcaSvm
from doorface.detect.viola_jones import ViolaJones
from doorface.detect.yunet import YuNet
from doorface.errors import DoorfaceError
from doorface.npz import from_npz
from doorface.profile import Profile, Thresholds
from doorface.recognize.five_point import BoxAligner, FivePointAligner
from doorface.recognize.sface import SFace
from doorface.recognize.texture import TextureFeatures
from doorface.recognize.view import ViewLimits
from doorface.recognize.weber import WeberFeatures
from doorface.shortcuts import Shortcuts
from doorface.track.pose_score import PoseScore
from doorface.track.randomised import RandomisedSearch

Models = Mapping[str, bytes]
STRANGERS = "strangers.npz"

LEARNED_THRESHOLDS = Thresholds(
    new_track_confidence=0.8,
    readable=ViewLimits(min_size_px=20, min_brightness=12, max_turn_deg=40, min_sharpness=0.04, min_confidence=0.8),
    clear=ViewLimits(min_size_px=32, min_brightness=25, max_turn_deg=35, min_sharpness=0.06, min_confidence=0.88),
    telling=ViewLimits(min_size_px=32, min_brightness=25, max_turn_deg=55, min_sharpness=0.06, min_confidence=0.8),
    enrolled=ViewLimits(min_size_px=28, min_brightness=25, max_turn_deg=50, min_sharpness=0.06, min_confidence=0.85),
    match_score=0.5,
    decisive_lead=0.15,
    rival_margin=0.1,
    stranger_score=0.45,
    plain_stranger_score=0.33,
    same_person_likeness=0.45,
    other_person_likeness=0.3,
)
CLASSIC_THRESHOLDS = Thresholds(
    new_track_confidence=0.6,
    readable=ViewLimits(min_size_px=24, min_brightness=20, max_turn_deg=35, min_sharpness=0.05, min_confidence=0.5),
    clear=ViewLimits(min_size_px=40, min_brightness=35, max_turn_deg=20, min_sharpness=0.07, min_confidence=0.75),
    telling=ViewLimits(min_size_px=40, min_brightness=35, max_turn_deg=25, min_sharpness=0.07, min_confidence=0.6),
    enrolled=ViewLimits(min_size_px=28, min_brightness=25, max_turn_deg=45, min_sharpness=0.06, min_confidence=0.5),
    match_score=0.63,
    decisive_lead=0.1,
    rival_margin=0.12,
    stranger_score=0.28,
    plain_stranger_score=0.2,
    same_person_likeness=0.3,
    other_person_likeness=0.15,
    mahalanobis_share=0.1,
)
# Its scan costs several times YuNet's.
CLASSIC_SEARCH_INTERVAL_S = 0.3
_ANY_VIEW = ViewLimits(min_size_px=20, min_brightness=12, max_turn_deg=90, min_sharpness=0, min_confidence=0)
# Neither paper's features can turn a stranger away or show one up, so only a near copy of an enrolled view is named.
GUPTA_THRESHOLDS = replace(
    CLASSIC_THRESHOLDS,
    readable=_ANY_VIEW,
    enrolled=_ANY_VIEW,
    match_score=0.85,
    rival_margin=0.1,
    stranger_score=0.1,
    plain_stranger_score=-1,
    same_person_likeness=-1,
    other_person_likeness=0,
)
KUMAR_THRESHOLDS = replace(GUPTA_THRESHOLDS, match_score=0.9, stranger_score=-0.5, mahalanobis_share=1)


def _learned(models: Models) -> Profile:
    return Profile(
        YuNet(models["yunet.onnx"]),
        FivePointAligner(),
        SFace(models["sface.onnx"]),
        LEARNED_THRESHOLDS,
        authenticates=True,
    )


def _classic(models: Models) -> Profile:
    cascade, aam = ViolaJones(models["cascade.xml"]), AamSearch.load(models["aam.npz"])
    # Viola-Jones searches everywhere, so keeping the SVM to skin loses no face.
    svm = IcaSvm(models["detector.onnx"], models["screen.npz"], skin_only=True)
    return Profile(
        ClassicDetector([cascade, svm], aam),
        AamAligner(aam),
        TextureFeatures(models["metric.npz"]),
        CLASSIC_THRESHOLDS,
        search=RandomisedSearch(cascade, PoseScore(models["pose.onnx"])),
        # Its scan's boxes are too rough to follow a face by.
        shortcuts=Shortcuts(scan_follows=False),
        search_interval_s=CLASSIC_SEARCH_INTERVAL_S,
        population=_population(models),
    )


def _gupta(models: Models) -> Profile:
    cascade = ViolaJones(models["cascade.xml"])
    search = RandomisedSearch(cascade, PoseScore(models["pose.onnx"]))
    return Profile(
        cascade,
        BoxAligner(),
        WeberFeatures(),
        GUPTA_THRESHOLDS,
        search=search,
        shortcuts=Shortcuts(mean_shift=False, scan_follows=False),
    )


def _kumar(models: Models) -> Profile:
    aam, population = AamSearch.load(models["aam.npz"]), _population(models)
    detector = ClassicDetector([IcaSvm(models["detector.onnx"], models["screen.npz"])], aam)
    return Profile(detector, AamAligner(aam), ParameterFeatures(population), KUMAR_THRESHOLDS, population=population)


def _population(models: Models) -> Population:
    return Population(**from_npz(models["population.npz"]))


PROFILES: dict[str, Callable[[Models], Profile]] = {
    "learned": _learned,
    "classic": _classic,
    "gupta": _gupta,
    "kumar": _kumar,
}


def load_profile(name: str, models: Models) -> Profile:
    if name not in PROFILES:
        raise DoorfaceError(f"the bundle's profile {name!r} is not one that this doorface has; upgrade doorface")
    try:
        profile = PROFILES[name](models)
    except KeyError as error:
        raise DoorfaceError(f"the bundle lacks the model {error}; build it again") from error
    return replace(profile, strangers=from_npz(models[STRANGERS])["features"]) if STRANGERS in models else profile
