"""Fits the ICA + SVM detector (Kumar 2) and its cheap stages, mining hard negatives as it goes."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from doorface.files.npz import to_npz
from doorface.vision.classic.ica_svm import IcaSvm, pyramid
from doorface.vision.classic.prefilter import MIN_CONTRAST, Prefilter, cut_windows
from doorface.vision.classic.windows import WINDOW_PX, equalise, standardise, window_of
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.geometry import bounds, grey_of
from doorface_trainer.enrol.photo import read_photo
from doorface_trainer.fit.common import Fitted, degrade, is_held_out, jitter, progress, require
from doorface_trainer.fit.photos import FaceFinder, Portrait, photos_in
from doorface_trainer.fit.svm_export import ArchitectureOne, export

MIN_FACES, MIN_BACKGROUNDS = 120, 5
COPIES_PER_FACE = 6
# As far as a face may lie from the nearest window of a scan.
SCAN_ERROR = {"shift": 0.02, "scale": 0.05, "roll_deg": 5.0}
# The automatic face finder makes mistakes, and those that look least like faces are dropped.
DOUBTFUL_SHARE = 0.02
TEMPLATE_RECALL, PERCEPTRON_RECALL = 0.985, 0.98
PERCEPTRON_UNITS = 40
PERCEPTRON_ROUNDS, SVM_ROUNDS = 3, 3
SVM_FACES = 9_000
SVM_NEGATIVES_PER_ROUND = 3_500
SVM_PENALTY, SVM_SHARPNESS = 4.0, 1.5
MINING_FACE_PX = 22
BACKGROUND_SIDE_PX = 640


def fit_detector(folders: Sequence[Path], backgrounds: Path, models: Mapping[str, bytes], seed: int) -> Fitted:
    rng = np.random.default_rng(seed)
    scenes = {path: grey_of(read_photo(path, BACKGROUND_SIDE_PX)) for path in photos_in(backgrounds)}
    training_scenes = [grey for path, grey in scenes.items() if not is_held_out(path.name)]
    require(len(training_scenes), MIN_BACKGROUNDS, "training backgrounds")
    portraits = list(FaceFinder(models).portraits(folders))
    training = [each for each in portraits if not is_held_out(each.person)]
    require(len(training), MIN_FACES, "training photos with a face")
    faces = np.array([window for each in progress(training, "Cutting") for window in _copies(each, rng)])

    def face_free() -> Iterator[Image]:
        """New every time. Portraits turned upside down add hair, hands and clothes, which rooms lack."""
        for grey in training_scenes:
            yield np.ascontiguousarray(np.rot90(grey if rng.random() < 0.5 else grey.T, int(rng.integers(4))))
        for index in rng.permutation(len(training))[: 2 * len(training_scenes)]:
            yield cv2.flip(training[index].grey, 0)

    prefilter = _fit_prefilter(faces, face_free, rng)
    face_scores = prefilter.perceptron_scores(faces)
    faces = faces[face_scores >= np.quantile(face_scores, DOUBTFUL_SHARE)]
    prefilter_file = to_npz(vars(prefilter))
    graph, vectors = _fit_svm(rng.permutation(faces)[:SVM_FACES], prefilter, face_free, rng)

    findings = [
        f"Fitted to the faces of {len(training)} photos, and {len(training_scenes)} backgrounds;"
        f" {vectors} support vectors."
    ]
    detector = IcaSvm(graph, prefilter_file)
    other_faces = [each for each in portraits if is_held_out(each.person)]
    other_scenes = [grey for path, grey in scenes.items() if is_held_out(path.name)]
    if other_faces and other_scenes:
        accepted = np.mean([detector.check(each.grey, each.face) > 0.5 for each in other_faces])
        alarms = sum(face.confidence > 0.5 for grey in other_scenes for face in detector.scan(grey, bounds(grey), 24))
        findings.append(
            f"It accepts {accepted:.1%} of {len(other_faces)} faces of other people, and raises {alarms} false alarms"
            f" in scans of {len(other_scenes)} other backgrounds."
        )
    return Fitted({"detector.onnx": graph, "screen.npz": prefilter_file}, findings)


def _copies(portrait: Portrait, rng: np.random.Generator) -> Iterator[Image]:
    for copy in range(COPIES_PER_FACE):
        window = window_of(portrait.grey, jitter(portrait.face, rng, **SCAN_ERROR)).reshape(WINDOW_PX, WINDOW_PX)
        window = degrade(window, rng, min_resolution=0.7) if copy % 3 == 2 else window
        yield (window[:, ::-1] if copy % 2 else window).ravel()


def _mine(scenes: Iterator[Image], pick: Callable[[Image], Image], rng: np.random.Generator) -> Image:
    """What `pick` takes from each level of each scene. The first level's size varies, so that no two passes agree."""
    return np.concatenate(
        [
            pick(level)
            for grey in progress(scenes, "Mining")
            for level in pyramid(grey, MINING_FACE_PX * rng.uniform(1, 1.2))
        ]
    )


def _some(rows: Image, count: int, rng: np.random.Generator) -> Image:
    return rows if len(rows) <= count else rows[rng.choice(len(rows), count, replace=False)]


def _fit_prefilter(faces: Image, face_free: Callable[[], Iterator[Image]], rng: np.random.Generator) -> Prefilter:
    def anywhere(level: Image) -> Image:
        windows = cut_windows(
            level, rng.integers(0, np.array(level.shape[::-1]) - WINDOW_PX + 1, (1 + level.size // 2000, 2))
        )
        return np.asarray(windows[windows.std(axis=1) >= MIN_CONTRAST])

    positives, negatives = standardise(faces), standardise(_mine(face_free(), anywhere, rng))
    # Fisher's discriminant.
    scatter = np.cov(positives.T) + np.cov(negatives.T) + 0.02 * np.eye(WINDOW_PX**2)
    template = np.linalg.solve(scatter, positives.mean(axis=0) - negatives.mean(axis=0))
    template = (template - template.mean()).astype(np.float32)
    threshold = np.array(np.quantile(positives @ template, 1 - TEMPLATE_RECALL), np.float32)
    prefilter = Prefilter(template, threshold, *[np.empty(0)] * 4)

    def past_template(level: Image) -> Image:
        return cut_windows(level, _some(prefilter.past_template(level), 1 + level.size // 1500, rng))

    def past_both(level: Image) -> Image:
        return _some(prefilter.survivors(level)[1], 1 + level.size // 1500, rng)

    negatives = negatives[:0]
    for round_number in range(PERCEPTRON_ROUNDS):
        negatives = np.vstack(
            [negatives, standardise(_mine(face_free(), past_both if round_number else past_template, rng))]
        )
        perceptron = MLPClassifier(
            [PERCEPTRON_UNITS], alpha=0.02, batch_size=256, max_iter=15, random_state=round_number
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            perceptron.fit(*_labelled(positives, negatives))
        prefilter = replace(
            prefilter,
            hidden_weights=perceptron.coefs_[0],
            hidden_bias=perceptron.intercepts_[0],
            output_weights=perceptron.coefs_[1][:, 0],
        )
        prefilter = replace(
            prefilter, output_threshold=np.array(np.quantile(prefilter.perceptron_scores(faces), 1 - PERCEPTRON_RECALL))
        )
    return prefilter


def _fit_svm(
    faces: Image, prefilter: Prefilter, face_free: Callable[[], Iterator[Image]], rng: np.random.Generator
) -> tuple[bytes, int]:
    ica = ArchitectureOne().fit(equalise(faces))
    positives = ica.transform(equalise(faces))
    gamma = SVM_SHARPNESS / float(2 * positives.var(axis=0).sum())
    # The SVM also checks boxes that have not passed the prefilter, so it must know easy negatives too.
    easy = _mine(
        face_free(), lambda level: cut_windows(level, np.array([level.shape[::-1]]) // 2 - WINDOW_PX // 2), rng
    )
    negatives = _some(easy, SVM_NEGATIVES_PER_ROUND // 2, rng)
    graph = b""
    for _ in progress(range(SVM_ROUNDS), "Fitting the SVM"):
        candidates = _mine(face_free(), lambda level: prefilter.survivors(level)[1], rng)
        if graph:
            margins = IcaSvm(graph, to_npz(vars(prefilter))).margins(candidates)
            candidates = candidates[
                np.argsort(-margins, kind="stable")[: min(SVM_NEGATIVES_PER_ROUND, (margins > -1).sum())]
            ]
        negatives = np.vstack([negatives, _some(candidates, SVM_NEGATIVES_PER_ROUND, rng)])
        svm = SVC(C=SVM_PENALTY, gamma=gamma, cache_size=1500).fit(
            *_labelled(positives, ica.transform(equalise(negatives)))
        )
        graph = export(ica, svm)
    return graph, len(svm.support_vectors_)


def _labelled(positives: Floats, negatives: Floats) -> tuple[Floats, Floats]:
    return np.vstack([positives, negatives]), np.repeat([1, 0], [len(positives), len(negatives)])
