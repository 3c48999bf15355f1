"""Loads a bundle's models and runs each stage on made-up pictures, so that a fault shows before a visitor does."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from doorface.bundle.archive import Bundle, cause_of
from doorface.errors import DoorfaceError
from doorface.vision.model.arrays import Image
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face, bounds
from doorface.vision.model.profile import Detector, Profile
from doorface.vision.pipeline import Pipeline
from doorface.vision.profiles import load_profile
from doorface.vision.recognize.five_point import TEMPLATE, face_from_landmarks

SIDE_PX = 128
FRAMES = 3
_FACE = face_from_landmarks(TEMPLATE + 8)


def tested_profile(bundle: Bundle, loaded: Profile | None = None) -> Profile:
    """`loaded`, if given, was made from the same models, and saves loading them again."""
    try:
        profile = loaded or load_profile(bundle.profile, bundle.models)
        with np.errstate(all="ignore"):
            _exercise(profile, bundle)
    except DoorfaceError:
        raise
    except Exception as error:  # onnxruntime's and OpenCV's errors share no narrower base.
        raise DoorfaceError(
            f"the bundle {bundle.id} fails its self-test: a model or an array is damaged ({cause_of(error)});"
            " build it again"
        ) from error
    return profile


def _exercise(profile: Profile, bundle: Bundle) -> None:
    picture, other_picture = _random_picture(0), _random_picture(1)
    view = profile.aligner.align(picture, _FACE)
    features = profile.extractor.extract(view)
    other_features = profile.extractor.extract(profile.aligner.align(other_picture, _FACE))
    if features.ndim != 1 or not np.isfinite(features).all():
        raise ValueError("its features are not a row of numbers")
    if np.allclose(features, other_features, atol=1e-4):
        raise ValueError("it gives different pictures the same features")
    matcher = profile.matcher(bundle.residents)
    matcher.check(view, features)
    if not np.isfinite(matcher.scorer().scores(view, features, 0.0)).all():
        raise ValueError("its scores are not numbers")
    profile.locator.check(picture, _FACE, bundle.residents)
    pipeline = Pipeline(replace(profile, detector=_AlwaysFinding(profile.detector)), bundle.residents)
    for frame in range(FRAMES):
        pipeline.step(Frame(np.roll(picture, frame, axis=1), frame / 10))


def _random_picture(seed: int) -> Image:
    coarse = np.random.default_rng(seed).integers(40, 220, (24, 24, 3), np.uint8)
    return cv2.resize(coarse, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC)


@dataclass(frozen=True)
class _AlwaysFinding(Detector):
    """Runs the detector, and then reports a face whatever it found, so that the later stages run too."""

    detector: Detector

    def scan(self, image: Image, region: Box, min_face_px: float) -> list[Face]:
        self.detector.scan(image, bounds(image), _FACE.box.size / 2)
        return [_FACE]

    def confirm(self, image: Image, guess: Face) -> Face | None:
        self.detector.confirm(image, _FACE)
        return _FACE
