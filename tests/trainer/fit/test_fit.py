"""`doorface-train fit`, from a technician's own data to a replay."""

import shutil

import cv2
import numpy as np
import onnx
import pytest
from sklearn.svm import SVC

from doorface.bundle.archive import read_bundle
from doorface.vision.network import Network
from doorface_trainer.demo import samples
from doorface_trainer.fit import pose, svm_export
from doorface_trainer.fit.aam import procrustes
from doorface_trainer.networks.built_in import FITTED, FOLDER
from support import assert_refused, command, events_of, shared, story, succeeded

NAMED = [("recognized", "carl"), ("left", "carl")]


@pytest.fixture(scope="module")
def portraits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("portraits")
    for person in range(1, 41):
        (folder / f"s{person}").mkdir()
        for photo in samples.orl_photos(person):
            shutil.copy(photo, folder / f"s{person}")
    return folder


def some_people(name, count, step, folder):
    """Every `step`th photo of a set's first people."""
    header, *lines = (shared("data") / name / "labels.csv").read_text().splitlines()
    columns = header.split(",")
    rows = [dict(zip(columns, line.split(","), strict=False)) | {"line": line} for line in lines]
    people = sorted({row["person"] for row in rows})[:count]
    kept = [row for row in rows if row["person"] in people][::step]
    for row in kept:
        (folder / row["file"]).parent.mkdir(parents=True, exist_ok=True)
        (folder / row["file"]).symlink_to(shared("data") / name / row["file"])
    (folder / "labels.csv").write_text("\n".join([header, *(row["line"] for row in kept)]))
    return folder


def replay_with(models, profile, people, visit, tmp_path):
    bundle = tmp_path / "own.doorface"
    succeeded(command("doorface-train", "build", people, "-o", bundle, "--profile", profile, "--models", models))
    for name in FITTED:
        if (models / name).exists():
            assert read_bundle(bundle).models[name] == (models / name).read_bytes() != (FOLDER / name).read_bytes()
    return story(events_of(command("doorface", "replay", "--bundle", bundle, visit)))


def test_a_detector_and_a_metric_go_from_fit_to_replay(portraits, people, carl_visit, tmp_path):
    (tmp_path / "walls").mkdir()
    rng = np.random.default_rng(0)
    for number in range(12):
        blotches = rng.integers(0, 255, (10 + 2 * number, 12 + 2 * number), np.uint8)
        cv2.imwrite(
            str(tmp_path / "walls" / f"{number}.png"), cv2.resize(blotches, (160, 120), interpolation=cv2.INTER_CUBIC)
        )
    models = tmp_path / "models"
    succeeded(
        command("doorface-train", "fit", "detector", portraits, "--backgrounds", tmp_path / "walls", "-o", models)
    )
    succeeded(command("doorface-train", "fit", "metric", portraits, "-o", models, "--credit", "ORL, by AT&T"))
    card = (models / "metric.md").read_text()
    assert all(part in card for part in ("ORL, by AT&T", "--seed 0", "MB", "other people"))
    assert str(tmp_path) not in card
    assert replay_with(models, "classic", people, carl_visit, tmp_path) == NAMED


def test_an_aam_and_a_pose_score_go_from_fit_to_replay_and_repeat(people, tmp_path):
    """An AAM from so few photos is a poor one, so the replay is of the enrolment clip itself."""
    models, again = tmp_path / "models", tmp_path / "again"
    succeeded(command("doorface-train", "fit", "aam", some_people("muct", 45, 4, tmp_path / "muct"), "-o", models))
    poses = some_people("pointing04", 3, 2, tmp_path / "poses")
    for output in (models, again):
        succeeded(command("doorface-train", "fit", "pose", poses, "-o", output, "--seed", 3))
    assert (models / "pose.onnx").read_bytes() == (again / "pose.onnx").read_bytes()
    assert replay_with(models, "classic", people, people / "carl" / "clip.mp4", tmp_path) == NAMED


def test_bad_data_is_refused_in_one_line(portraits, people, tmp_path):
    def fit(*arguments):
        return command("doorface-train", "fit", *arguments, "-o", tmp_path / "models")

    assert_refused(fit("aam", tmp_path / "absent"), "absent", "does not exist")
    assert_refused(fit("pose", portraits), "labels.csv")
    assert_refused(fit("metric", portraits / "s1"), "too little data")
    build = ["build", people, "-o", tmp_path / "out", "--profile", "classic", "--models", portraits]
    assert_refused(command("doorface-train", *build), "holds none of the models")


def test_the_detectors_graph_computes_what_scikit_learn_does():
    rng = np.random.default_rng(0)
    windows = rng.normal(0, 0.3, (700, 340)).astype(np.float32)
    labels = (windows[:, :5] ** 2).sum(axis=1) > 0.4
    ica = svm_export.ArchitectureOne().fit(windows[:500])
    points = ica.transform(windows)
    assert points.shape == (700, 200)
    svm = SVC(gamma=1 / points.var(axis=0).sum()).fit(points[:500], labels[:500])
    graph = svm_export.export(ica, svm)
    assert "SVMClassifier" not in {node.op_type for node in onnx.load_from_string(graph).graph.node}
    assert Network(graph).run(windows)[0][:, 0] == pytest.approx(svm.decision_function(points), abs=2e-3)


def test_boosting_weighs_each_learner_by_its_error_and_beats_the_first():
    rng = np.random.default_rng(0)
    signs = np.tile([1, -1], 3000)
    points = (rng.normal(size=(6000, 300)) + 0.09 * signs[:, np.newaxis]).astype(np.float32)
    ensemble = pose.adaboost(points[:4000:2], points[1:4000:2], rng, rounds=15)
    first_is_right = np.sign(points @ ensemble.directions[:, 0] + ensemble.offsets[0]) == signs
    error = 1 - first_is_right[:4000].mean()
    assert ensemble.votes[0] == pytest.approx(np.log((1 - error) / error) / 2, abs=0.01)
    scores = Network(pose.export(ensemble)).run(points[4000:])[0][:, 0]
    assert np.mean(np.sign(scores) == signs[4000:]) > first_is_right[4000:].mean()


def test_procrustes_takes_out_position_size_and_roll():
    rng = np.random.default_rng(0)
    shape = rng.normal(size=68) + 1j * rng.normal(size=68)
    mean, aligned = procrustes(np.array([shape * turn + shift for turn, shift in ((1, 0), (3j, 5), (0.2 - 1j, -9j))]))
    assert aligned == pytest.approx(np.array([mean] * 3))


def test_the_built_in_models_are_small_and_each_has_a_card():
    assert sum(file.stat().st_size for file in FOLDER.iterdir()) < 10e6
    cards = [card.read_text() for card in FOLDER.glob("*.md")]
    for name in FITTED:
        (card,) = (card for card in cards if f"`{name}` ({(FOLDER / name).stat().st_size / 1e6:.2f} MB)" in card)
        assert all(part in card for part in ("doorface-train fit", "other people", "Data and its terms"))
