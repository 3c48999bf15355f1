import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator

from doorface.vision.model.box import Box
from doorface.vision.model.geometry import bounds, rescale
from doorface.vision.model.manifold import unit
from doorface.vision.network import ACCELERATORS, Network
from doorface.vision.profiles import load_profile
from doorface_trainer.networks import portable
from doorface_trainer.networks.weights import NETWORKS, pretrained_models
from support import assert_refused, command, events_of, story, succeeded


@pytest.fixture
def hub(tmp_path):
    """A stand-in for the hub on loopback, which serves whatever `files` holds."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            content = files.get(self.path, b"")
            self.send_response(200 if content else 404)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(files.get(self.path, b""))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path / "hub")}
        yield files, environment
        server.shutdown()


def address(network):
    return f"/{network.repository}/resolve/main/{network.filename}"


def test_networks_are_fetched_by_name_and_then_need_no_hub(hub, weights, people, tmp_path):
    files, environment = hub
    files |= {address(network): (weights / network.filename).read_bytes() for network in NETWORKS.values()}
    succeeded(command("doorface-train", "build", people, "-o", tmp_path / "first", env=environment))
    files.clear()
    succeeded(command("doorface-train", "build", people, "-o", tmp_path / "second", env=environment))


def test_other_bytes_from_the_hub_are_refused(hub, people, tmp_path):
    files, environment = hub
    files |= {address(network): b"something else" for network in NETWORKS.values()}
    assert_refused(command("doorface-train", "build", people, "-o", tmp_path / "out", env=environment), "wrong weights")


def test_a_failed_download_names_the_remedy(hub, people, tmp_path):
    result = command("doorface-train", "build", people, "-o", tmp_path / "out", env=hub[1])
    assert_refused(result, "cannot download", "--weights DIR", "--profile classic")


def test_missing_or_wrong_weights_in_a_folder_are_named(people, tmp_path):
    arguments = ["build", people, "-o", tmp_path / "out", "--weights", tmp_path]
    filename = NETWORKS["yunet.onnx"].filename
    assert_refused(command("doorface-train", *arguments), filename, "No such file")
    (tmp_path / filename).write_text("version https://git-lfs.github.com/spec/v1")
    assert_refused(command("doorface-train", *arguments), filename, "wrong weights")


def test_a_damaged_copy_of_a_converted_graph_is_made_again(weights, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    models = pretrained_models(weights)
    cached = tmp_path / "doorface-models" / NETWORKS["yunet.onnx"].filename
    cached.write_bytes(cached.read_bytes()[:-1])
    assert pretrained_models(weights) == models


@pytest.mark.parametrize("name", NETWORKS)
def test_graphs_are_valid_and_old_enough_for_every_runtime(bundle, name):
    model = onnx.load_from_string(bundle.models[name])
    onnx.checker.check_model(model, full_check=True)
    assert (model.ir_version, [opset.version for opset in model.opset_import]) == (8, [13])


def test_portable_sface_computes_what_the_published_graph_does(bundle, weights, carphone, monkeypatch):
    batch = cv2.resize(carphone[0], (112, 112)).transpose(2, 0, 1)[np.newaxis].astype(np.float32)
    (expected,) = ReferenceEvaluator(str(weights / NETWORKS["sface.onnx"].filename)).run(None, {"data": batch})
    assert unit(Network(bundle.models["sface.onnx"]).run(batch)[0][0]) @ unit(expected[0]) > 0.9999
    # Only the rounding of the last layer to bytes may differ.
    monkeypatch.setattr(portable, "_gemm_in_bytes", lambda node, _: [node])
    exact = portable.portable_sface((weights / NETWORKS["sface.onnx"].filename).read_bytes())
    assert Network(exact).run(batch)[0] == pytest.approx(expected, abs=1e-3)


def test_our_yunet_decoding_agrees_with_opencvs(learned, weights, carphone):
    image = carphone[0][:224]
    reference = cv2.FaceDetectorYN.create(str(weights / NETWORKS["yunet.onnx"].filename), "", (352, 224))
    (expected,) = reference.detect(image)[1]
    (face,) = learned.detector.scan(image, bounds(image), 12)
    assert face.box.iou(Box(*expected[:4])) > 0.99
    assert face.landmarks.ravel() == pytest.approx(expected[4:14], abs=0.1)


@pytest.mark.parametrize("scale", [1, 2, 5])
def test_a_face_is_found_once_wherever_it_lies_among_the_tiles_of_a_large_picture(learned, carphone, scale):
    portrait = rescale(carphone[0][40:240, 80:280], scale / 2)
    for left in range(700, 1100, 80):
        image = np.zeros((540, 1920, 3), np.uint8)
        image[: len(portrait), left : left + len(portrait)] = portrait
        (face,) = [each for each in learned.detector.scan(image, bounds(image), 24) if each.confidence > 0.7]
        assert Box(left, 0, *portrait.shape[:2]).overlap(face.box) > 0.9 and face.box.w > 0.3 * len(portrait)


def test_without_a_download_the_demo_runs_the_classic_profile_and_says_so(hub, tmp_path):
    result = command("doorface-train", "demo", cwd=tmp_path, env=hub[1])
    assert "Using the classic profile" in result.stderr
    assert story(events_of(result)) == [
        ("recognized", "resident"),
        ("left", "resident"),
        *[("unknown", None), ("left", None)] * 2,
    ]


@pytest.mark.parametrize(
    ("installed", "chosen"),
    [
        ([], []),
        (["TensorrtExecutionProvider"], ["TensorrtExecutionProvider"]),
        (list(reversed(ACCELERATORS)), ["CUDAExecutionProvider"]),
    ],
)
def test_a_gpu_serves_the_embedding_alone_where_one_is_installed(bundle, monkeypatch, installed, chosen):
    asked, real = [], onnxruntime.InferenceSession

    def session(graph, options, providers, **more):
        asked.append(providers)
        return real(graph, options, providers=["CPUExecutionProvider"], **more)

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [*installed, "CPUExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    load_profile("learned", bundle.models)
    assert asked == [["CPUExecutionProvider"], [*chosen, "CPUExecutionProvider"]]
