"""Fits the pose score: AdaBoost of linear SVMs on HOG (Gupta 3.1.2, Algorithm 1)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from onnx import TensorProto, helper
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

from doorface.errors import DoorfaceError
from doorface.vision.classic.pose_score import pose_features
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face, upright_crop
from doorface.vision.network import Network
from doorface_trainer.enrol.photo import read_grey
from doorface_trainer.fit.common import Fitted, degrade, is_held_out, jitter, progress, require
from doorface_trainer.fit.labels import Row, read_labels
from doorface_trainer.fit.photos import FaceFinder
from doorface_trainer.networks.portable import serialise

FRONTAL_DEG = 15
ROUNDS = 60
SAMPLES_PER_CLASS = 600
SVM_PENALTY = 0.05
MIN_ERROR = 1e-3
COPIES_PER_FRONTAL = 24
WRONG_ROLL_DEG = (8, 50)
MIN_PHOTOS = 10
_CLOSE_UP_PX, _CLOSE_UP_FACE_PX = 120, 64


@dataclass(frozen=True, eq=False)
class Ensemble:
    directions: Floats
    """(features, rounds)"""
    offsets: Floats
    votes: Floats


def fit_pose(folders: Sequence[Path], models: Mapping[str, bytes], seed: int) -> Fitted:
    rng, finder = np.random.default_rng(seed), FaceFinder(models)
    rows = [
        row for folder in folders for row in read_labels(folder, ["file", "person", "tilt", "pan", "x", "y", "w", "h"])
    ]
    training = [row for row in rows if not is_held_out(row.text("person"))]
    held_out = [row for row in rows if is_held_out(row.text("person"))]
    require(sum(map(_is_frontal, training)), MIN_PHOTOS, f"training photos within {FRONTAL_DEG} degrees of frontal")
    features, upright = _examples(training, finder, rng)
    graph = export(adaboost(features[upright], features[~upright], rng))
    findings = [f"Fitted to {len(training)} photos of {len({row.text('person') for row in training})} people."]
    if any(map(_is_frontal, held_out)):
        features, upright = _examples(held_out, finder, rng)
        area = roc_auc_score(upright, Network(graph).run(features)[0][:, 0])
        findings.append(
            f"On {len({row.text('person') for row in held_out})} other people, it ranks an upright frontal box above a"
            f" turned, rolled or shifted one {area:.1%} of the time."
        )
    return Fitted({"pose.onnx": graph}, findings)


def adaboost(positives: Floats, negatives: Floats, rng: np.random.Generator, rounds: int = ROUNDS) -> Ensemble:
    """Algorithm 1, with the weight ½·log((1 - ε) / ε), and p and q normalised jointly."""
    features = np.vstack([positives, negatives])
    signs = np.repeat([1, -1], [len(positives), len(negatives)])
    weights = np.where(signs > 0, 0.5 / len(positives), 0.5 / len(negatives))
    learners = []
    for _ in progress(range(rounds), "Boosting"):
        by_class = [weights * (signs == sign) for sign in (1, -1)]
        drawn = np.concatenate([rng.choice(len(signs), SAMPLES_PER_CLASS, p=share / share.sum()) for share in by_class])
        svm = LinearSVC(C=SVM_PENALTY, dual=False).fit(features[drawn], signs[drawn])
        predicted = np.where(svm.decision_function(features) > 0, 1, -1)
        error = max(MIN_ERROR, weights[predicted != signs].sum())
        if error < 0.5:
            vote = np.log((1 - error) / error) / 2
            weights = weights * np.exp(-vote * signs * predicted)
            weights /= weights.sum()
            learners.append((svm.coef_[0], svm.intercept_[0], vote))
    directions, offsets, votes = (np.array(part, np.float32) for part in zip(*learners, strict=True))
    return Ensemble(directions.T, offsets, votes)


def export(ensemble: Ensemble) -> bytes:
    """Tanh stands in for the sign, since votes of ±1 tie too often to rank boxes."""
    nodes = [
        helper.make_node("Gemm", ["hog", "directions", "offsets"], ["margins"]),
        helper.make_node("Tanh", ["margins"], ["opinions"]),
        helper.make_node("MatMul", ["opinions", "votes"], ["score"]),
    ]
    source = helper.make_tensor_value_info("hog", TensorProto.FLOAT, ["boxes", len(ensemble.directions)])
    result = helper.make_tensor_value_info("score", TensorProto.FLOAT, ["boxes", 1])
    votes = (ensemble.votes / ensemble.votes.sum())[:, np.newaxis]
    return serialise(helper.make_graph([], "pose", [source], [result]), nodes, vars(ensemble) | {"votes": votes})


def _is_frontal(row: Row) -> bool:
    return max(abs(row.number("tilt")), abs(row.number("pan"))) <= FRONTAL_DEG


def _examples(rows: Sequence[Row], finder: FaceFinder, rng: np.random.Generator) -> tuple[Floats, Image]:
    examples = [example for row in progress(rows, "Reading") for example in _from_photo(row, finder, rng)]
    return np.array([features for features, _ in examples]), np.array([upright for _, upright in examples])


def _from_photo(row: Row, finder: FaceFinder, rng: np.random.Generator) -> Iterator[tuple[Floats, bool]]:
    """The data has no roll, so frontal photos also give negatives: rolled, shifted and rescaled copies."""
    grey, box = read_grey(row.photo), Box(*map(row.number, "xywh"))
    if min(box.w, box.h) <= 0:
        raise DoorfaceError(f"{row.table}, line {row.line}: w and h must be above 0")
    frontal = _is_frontal(row)
    # The labelled boxes are loose, so a frontal face is placed as the device would place it.
    face = finder.settle(grey, finder.nearest(grey, box, box.size / 2) or Face(box)) if frontal else Face(box)
    close_up = upright_crop(grey, face, _CLOSE_UP_PX, _CLOSE_UP_FACE_PX)
    centred = Face(Box.around(_CLOSE_UP_PX / 2, _CLOSE_UP_PX / 2, _CLOSE_UP_FACE_PX, _CLOSE_UP_FACE_PX))
    for copy in range(COPIES_PER_FRONTAL if frontal else 2):
        picture = degrade(cv2.flip(close_up, 1) if copy % 2 else close_up, rng)
        near = jitter(centred, rng, shift=0.02, scale=0.04, roll_deg=1.5)
        yield pose_features(picture, near), frontal
        if frontal:
            roll_deg = rng.choice([-1, 1]) * np.exp(rng.uniform(*np.log(WRONG_ROLL_DEG)))
            yield pose_features(picture, replace(near, roll_deg=roll_deg)), False
            displaced = jitter(centred, rng, shift=0.15, scale=0.2, roll_deg=10)
            if displaced.box.iou(centred.box) < 0.7:
                yield pose_features(picture, displaced), False
