"""Fits the Active Appearance Model and its search (Kumar 3.1 to 3.4)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import Delaunay

from doorface.errors import DoorfaceError
from doorface.files.npz import to_npz
from doorface.vision.classic.aam.mahalanobis import Population
from doorface.vision.classic.aam.model import (
    FIVE_LANDMARKS,
    PATCH_PX,
    POINTS,
    TEXTURE_PX,
    AppearanceModel,
    PiecewiseWarp,
    as_complex,
    as_pairs,
    face_pixels,
    normalise_texture,
    pose_of,
)
from doorface.vision.classic.aam.search import CLOSE_UP_PX, AamSearch, close_up
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.geometry import Face, transform_points
from doorface.vision.model.manifold import unit
from doorface.vision.recognize.five_point import face_from_landmarks
from doorface_trainer.enrol.photo import read_grey
from doorface_trainer.fit.common import (
    Fitted,
    degrade,
    is_held_out,
    jitter,
    principal_modes,
    progress,
    require,
    within_class,
)
from doorface_trainer.fit.labels import read_labels

SHAPE_MODES, TEXTURE_MODES, COMBINED_MODES = 24, 70, 60
FACE_SHARE_OF_PATCH = 0.8
ITERATIONS = 5
DISPLACEMENTS_PER_PHOTO = 14
MAX_DISPLACEMENTS = 45_000
# As far as a detector's box may be off.
START_ERROR = {"shift": 0.06, "scale": 0.09, "roll_deg": 10.0}
RIDGE = 1e-3
MIN_PHOTOS = 30
POPULATION_SHRINKAGE = 0.05


@dataclass(frozen=True, eq=False)
class LabelledPhoto:
    """A photo with its (POINTS, 2) points, NaN where hidden."""

    photo: Path
    person: str
    points: Floats

    @property
    def face(self) -> Face:
        return face_from_landmarks(self.points[FIVE_LANDMARKS])


def read_labelled(folders: Sequence[Path]) -> list[LabelledPhoto]:
    columns = [f"{axis}{point}" for point in range(POINTS) for axis in "xy"]
    labelled = []
    for row in (row for folder in folders for row in read_labels(folder, ["file", "person", *columns])):
        points = np.array([row.number_or_nan(column) for column in columns]).reshape(POINTS, 2)
        if np.isnan(points[FIVE_LANDMARKS]).any() or not np.ptp(points[FIVE_LANDMARKS], axis=0).all():
            raise DoorfaceError(f"{row.table}, line {row.line}: points {FIVE_LANDMARKS} must be given, and lie apart")
        labelled.append(LabelledPhoto(row.photo, row.text("person"), points))
    return labelled


def point_error(fitted: Floats, labelled: LabelledPhoto) -> float:
    """The mean distance of the visible points from their labels, in eye distances."""
    left_eye, right_eye = labelled.points[FIVE_LANDMARKS[:2]]
    return float(np.nanmean(np.linalg.norm(fitted - labelled.points, axis=1)) / np.linalg.norm(left_eye - right_eye))


def fit_aam(folders: Sequence[Path], seed: int) -> Fitted:
    rng = np.random.default_rng(seed)
    everything = read_labelled(folders)
    training = [each for each in everything if not is_held_out(each.person)]
    require(sum(not np.isnan(each.points).any() for each in training), MIN_PHOTOS, "training photos with every point")
    examples = _with_mirror_images(
        [read_grey(each.photo) for each in progress(training, "Reading")],
        _fill_hidden(np.array([each.points for each in training])),
    )
    search = _fit_regressions(_fit_models(examples), examples, rng)
    arrays = {**vars(search.model), "regressions": search.regressions}
    arrays |= {name: arrays[name].astype(np.float16) for name in ("regressions", "texture_modes")}
    content = to_npz(arrays | {name: getattr(search.warp, name) for name in ("anchors", "corners", "weights")})

    findings = [f"Fitted to {len(training)} photos of {len({each.person for each in training})} people."]
    if held_out := [each for each in everything if is_held_out(each.person)]:
        stored = AamSearch.load(content)
        errors = [
            point_error(stored.fit(read_grey(each.photo), jitter(each.face, rng, **START_ERROR)).points, each)
            for each in held_out
        ]
        findings.append(
            f"On {len(held_out)} photos of {len({each.person for each in held_out})} other people, started from a"
            f" displaced box, the median point error is {np.median(errors):.1%} of the eye distance."
        )
    population = _population(search, examples, [each.person for each in training] * 2)
    return Fitted({"aam.npz": content, "population.npz": to_npz(vars(population))}, findings)


Example = tuple[Image, Floats]
"""A grey photo and its complex points."""


def procrustes(shapes: Floats) -> tuple[Floats, Floats]:
    """The mean of (n, POINTS) complex shapes, upright and of unit norm, and each shape in its frame."""
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    aligned = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    for _ in range(5):
        mean = unit(aligned.mean(axis=0))
        eyes = mean[FIVE_LANDMARKS[1]] - mean[FIVE_LANDMARKS[0]]
        mean = mean * abs(eyes) / eyes
        aligned = centred / (centred @ mean.conj())[:, np.newaxis]
    return mean, aligned


def _fill_hidden(points: Floats) -> Floats:
    """Complex shapes, with each hidden point where the visible ones make it most likely."""
    shapes = as_complex(points)
    mean, aligned = procrustes(shapes[~np.isnan(shapes).any(axis=1)])
    covariance = np.cov(as_pairs(aligned).reshape(len(aligned), -1).T) + 1e-6 * np.eye(2 * POINTS)
    for shape in shapes:
        hidden = np.isnan(shape)
        if hidden.any():
            visible_mean = mean[~hidden] - mean[~hidden].mean()
            similarity = pose_of(shape[~hidden], visible_mean)[0] / np.vdot(visible_mean, visible_mean)
            shift = (shape - similarity * mean)[~hidden].mean()
            known, unknown = np.repeat(~hidden, 2), np.repeat(hidden, 2)
            offsets = as_pairs((shape - shift) / similarity - mean).ravel()[known]
            guess = covariance[unknown][:, known] @ np.linalg.solve(covariance[known][:, known], offsets)
            shape[hidden] = similarity * (mean[hidden] + as_complex(guess.reshape(-1, 2))) + shift
    return shapes


def _with_mirror_images(photos: list[Image], shapes: Floats) -> list[Example]:
    mean, _ = procrustes(shapes)
    opposite = linear_sum_assignment(np.abs(mean[:, np.newaxis] + mean.conj()) ** 2)[1]
    mirrored = [
        (cv2.flip(grey, 1), grey.shape[1] - 1 - shape[opposite].conj())
        for grey, shape in zip(photos, shapes, strict=True)
    ]
    return [*zip(photos, shapes, strict=True), *mirrored]


def _cut_out(example: Example, face: Face) -> Example:
    grey, matrix = close_up(example[0], face)
    return grey, as_complex(transform_points(matrix, as_pairs(example[1])))


def _true_face(example: Example) -> Face:
    return face_from_landmarks(as_pairs(example[1][FIVE_LANDMARKS]))


def _fit_models(examples: list[Example]) -> AamSearch:
    mean_shape, aligned = procrustes(np.array([shape for _, shape in examples]))
    warp, mask = _triangulate(mean_shape)
    pixels = np.array([face_pixels(warp.sample(*_cut_out(each, _true_face(each))), mask) for each in examples])
    # The normalisation is defined by the mean, and the mean by the normalised textures (3.2).
    mean_texture = unit(pixels[0] - pixels[0].mean())
    for _ in range(4):
        mean_texture = unit(normalise_texture(pixels, mean_texture).mean(axis=0))
    shapes = as_pairs(aligned - mean_shape).reshape(len(aligned), -1)
    textures = normalise_texture(pixels, mean_texture) - mean_texture
    shape_modes, texture_modes = principal_modes(shapes, SHAPE_MODES), principal_modes(textures, TEXTURE_MODES)
    of_shape, of_texture = shapes @ shape_modes.T, textures @ texture_modes.T
    weight = np.array(np.sqrt(of_texture.var(axis=0).sum() / of_shape.var(axis=0).sum()), np.float32)
    combined = principal_modes(np.hstack([weight * of_shape, of_texture]), COMBINED_MODES)
    model = AppearanceModel(mean_shape, shape_modes, mask, mean_texture, texture_modes, weight, combined)
    return AamSearch(model, warp, np.empty(0))


def _triangulate(mean_shape: Floats) -> tuple[PiecewiseWarp, Image]:
    points = as_pairs(mean_shape)
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    points = (points - middle) / np.ptp(points, axis=0) * FACE_SHARE_OF_PATCH * PATCH_PX + PATCH_PX / 2
    rim = np.array(
        [
            (x, y)
            for x in (-1, PATCH_PX / 2, PATCH_PX)
            for y in (-1, PATCH_PX / 2, PATCH_PX)
            if not x == y == PATCH_PX / 2
        ]
    )
    # The anchors follow the affine map that best takes the mean shape to a face's points.
    anchors = np.column_stack([rim, np.ones(len(rim))]) @ np.linalg.pinv(np.column_stack([points, np.ones(POINTS)]))
    mesh = Delaunay(np.vstack([points, rim]))
    pixels = np.mgrid[:PATCH_PX, :PATCH_PX][::-1].reshape(2, -1).T
    triangles = mesh.find_simplex(pixels)
    two = np.einsum("pij,pj->pi", mesh.transform[triangles, :2], pixels - mesh.transform[triangles, 2])
    weights = np.column_stack([two, 1 - two.sum(axis=1)]).astype(np.float32)
    outline = cv2.convexHull(np.round(points * TEXTURE_PX / PATCH_PX).astype(np.int32))
    mask = cv2.fillConvexPoly(np.zeros((TEXTURE_PX, TEXTURE_PX), np.uint8), outline, (1,)) > 0
    return PiecewiseWarp(anchors, mesh.simplices[triangles].astype(np.uint8), weights), mask


def _fit_regressions(search: AamSearch, examples: list[Example], rng: np.random.Generator) -> AamSearch:
    """(15), for each iteration in turn, on faces that are displaced at random and then degraded."""
    count = min(MAX_DISPLACEMENTS, DISPLACEMENTS_PER_PHOTO * len(examples))
    pictures, goals = [], []
    for index in progress(range(count), "Displacing"):
        example = examples[index % len(examples)]
        grey, points = _cut_out(example, jitter(_true_face(example), rng, **START_ERROR))
        goals.append(search.describe(grey, points))
        pictures.append(degrade(_clutter(grey, points, rng), rng))
    estimates = [search.start()] * count
    regressions = []
    for _ in progress(range(ITERATIONS), "Regressing"):
        observed = np.array([search.observe(*pair) for pair in zip(pictures, estimates, strict=True)])
        steps = np.array([estimate.step_to(goal) for estimate, goal in zip(estimates, goals, strict=True)], np.float32)
        gram = (observed.T @ observed).astype(np.float64)
        gram[np.diag_indices_from(gram)] += RIDGE * max(count, MAX_DISPLACEMENTS / 10)
        regressions.append(np.linalg.solve(gram, observed.T @ steps).astype(np.float32))
        estimates = [estimate.moved(step) for estimate, step in zip(estimates, observed @ regressions[-1], strict=True)]
    return replace(search, regressions=np.array(regressions))


def _population(search: AamSearch, examples: list[Example], people: list[str]) -> Population:
    """From fitted points, not labelled ones, so that C includes the search's own errors."""
    parameters = np.array(
        [search.fit(each[0], _true_face(each)).parameters for each in progress(examples, "Describing")]
    )
    overall = np.cov(parameters.T)
    within = np.cov(within_class(parameters, people)[0].T)
    return Population(within + POPULATION_SHRINKAGE * np.diag(np.diag(overall)), overall)


def _clutter(grey: Image, points: Floats, rng: np.random.Generator) -> Image:
    """Paints over the studio's plain backdrop, and sometimes part of the face, so that the search leans on neither."""
    side = int(rng.integers(3, 24))
    pattern = rng.normal(rng.uniform(30, 230), rng.uniform(5, 60), (side, side))
    pattern = cv2.resize(pattern, (CLOSE_UP_PX, CLOSE_UP_PX), interpolation=cv2.INTER_CUBIC).clip(0, 255)
    kept: Floats = np.ones(grey.shape, np.float32)
    if rng.random() < 0.6:
        # The forehead has no points, so the outline is raised to keep it.
        head = as_pairs(np.concatenate([points, points - 1j * rng.uniform(2, 16)]))
        kept = cv2.fillConvexPoly(0 * kept, cv2.convexHull(head.round().astype(np.int32)), (1,))
    if rng.random() < 0.2:
        x, y = rng.integers(32, 96, 2).tolist()
        cv2.circle(kept, (x, y), int(rng.integers(5, 14)), (0,), cv2.FILLED)
    kept = cv2.blur(kept, (3, 3))
    return np.asarray(kept * grey + (1 - kept) * pattern, np.uint8)
