"""The profiles that use the papers' methods."""

from dataclasses import replace

from doorface.files.npz import from_npz
from doorface.vision.classic.aam.aligner import AamAligner
from doorface.vision.classic.aam.mahalanobis import MahalanobisMatcher, ParameterFeatures, Population
from doorface.vision.classic.aam.search import AamSearch
from doorface.vision.classic.detector import ClassicDetector
from doorface.vision.classic.ica_svm import IcaSvm
from doorface.vision.classic.pose_score import PoseScore
from doorface.vision.classic.randomised import RandomisedSearch
from doorface.vision.classic.texture import TextureFeatures
from doorface.vision.classic.viola_jones import ViolaJones
from doorface.vision.classic.weber import WeberFeatures
from doorface.vision.model.profile import MakeMatcher, Models, Profile
from doorface.vision.model.shortcuts import Shortcuts
from doorface.vision.model.thresholds import Thresholds
from doorface.vision.model.view import ViewLimits
from doorface.vision.recognize.five_point import BoxAligner

CLASSIC_MAHALANOBIS_SHARE = 0.1
CLASSIC_THRESHOLDS = Thresholds(
    new_track_confidence=0.6,
    readable=ViewLimits(min_size_px=24, min_brightness=20, max_yaw_deg=35, min_sharpness=0.05, min_confidence=0.5),
    clear=ViewLimits(min_size_px=40, min_brightness=35, max_yaw_deg=20, min_sharpness=0.07, min_confidence=0.75),
    oblique=ViewLimits(min_size_px=40, min_brightness=35, max_yaw_deg=25, min_sharpness=0.07, min_confidence=0.6),
    enrolled=ViewLimits(min_size_px=28, min_brightness=25, max_yaw_deg=45, min_sharpness=0.06, min_confidence=0.5),
    # Well clear of the best score that a stranger has kept up, about 0.6.
    match_score=0.67,
    decisive_lead=0.1,
    rival_margin=0.12,
    stranger_score=0.28,
    reject_score=0.2,
    same_person_likeness=0.3,
    other_person_likeness=0.15,
)
# Its scan costs several times YuNet's.
CLASSIC_SEARCH_INTERVAL_S = 0.3
_ANY_VIEW = ViewLimits(min_size_px=20, min_brightness=12, max_yaw_deg=90, min_sharpness=0, min_confidence=0)
# Neither paper's features separate strangers from residents, so only a near copy of an enrolled view is named.
GUPTA_THRESHOLDS = replace(
    CLASSIC_THRESHOLDS,
    readable=_ANY_VIEW,
    enrolled=_ANY_VIEW,
    match_score=0.85,
    rival_margin=0.1,
    stranger_score=0.1,
    reject_score=-1,
    same_person_likeness=-1,
    other_person_likeness=0,
)
KUMAR_THRESHOLDS = replace(GUPTA_THRESHOLDS, match_score=0.9, stranger_score=-0.5)


def classic(models: Models, matcher: MakeMatcher) -> Profile:
    cascade, aam = ViolaJones(models["cascade.xml"]), AamSearch.load(models["aam.npz"])
    # Viola-Jones searches everywhere, so keeping the SVM to skin loses no face.
    svm = IcaSvm(models["detector.onnx"], models["screen.npz"], skin_only=True)
    return Profile(
        ClassicDetector([cascade, svm], aam),
        AamAligner(aam),
        TextureFeatures(models["metric.npz"]),
        _with_mahalanobis(matcher, _population(models), CLASSIC_MAHALANOBIS_SHARE),
        CLASSIC_THRESHOLDS,
        locator=RandomisedSearch(cascade, PoseScore(models["pose.onnx"]), colour_fallback=True),
        # Its scan's boxes are too rough to follow a face by.
        shortcuts=Shortcuts(scan_follows=False),
        search_interval_s=CLASSIC_SEARCH_INTERVAL_S,
    )


def gupta(models: Models, matcher: MakeMatcher) -> Profile:
    cascade = ViolaJones(models["cascade.xml"])
    search = RandomisedSearch(cascade, PoseScore(models["pose.onnx"]))
    return Profile(
        cascade,
        BoxAligner(),
        WeberFeatures(),
        matcher,
        GUPTA_THRESHOLDS,
        locator=search,
        shortcuts=Shortcuts(mean_shift=False, scan_follows=False),
    )


def kumar(models: Models, matcher: MakeMatcher) -> Profile:
    aam, population = AamSearch.load(models["aam.npz"]), _population(models)
    detector = ClassicDetector([IcaSvm(models["detector.onnx"], models["screen.npz"])], aam)
    return Profile(
        detector,
        AamAligner(aam),
        ParameterFeatures(population),
        _with_mahalanobis(matcher, population, 1),
        KUMAR_THRESHOLDS,
    )


def _population(models: Models) -> Population:
    return Population(**from_npz(models["population.npz"]))


def _with_mahalanobis(matcher: MakeMatcher, population: Population, share: float) -> MakeMatcher:
    return lambda residents: MahalanobisMatcher(residents, matcher(residents), population, share)
