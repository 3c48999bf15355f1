"""One bundle for each way of being bad, with the words that its refusal must hold."""

import io
import json
import pickle
import zipfile

import numpy as np
from onnx import TensorProto, helper

from doorface.bundle.manifest import sha256
from doorface.files.npz import from_npz, to_npz
from doorface.files.zipped import Zipped, zip_of
from drawn import KEPT

ANNA_FILE, POSE_FILE = "people/anna.npz", "models/pose.onnx"


def kept_files():
    archive = Zipped(KEPT.read_bytes())
    return {name: archive.read(name) for name in archive.sizes}


def with_files(changes, **fields):
    """A later bundle whose hashes are right, so that the fault lies past them."""
    files = kept_files() | changes
    manifest = json.loads(files.pop("manifest.json"))
    manifest["files"] = {name: sha256(content) for name, content in files.items()}
    manifest |= {"created": "2026-02-01T00:00:00+00:00", **fields}
    return zip_of({"manifest.json": json.dumps(manifest).encode(), **files})


def with_arrays(edit):
    return with_files({ANNA_FILE: to_npz(edit(from_npz(kept_files()[ANNA_FILE])))})


def with_array(key, edit):
    return with_arrays(lambda arrays: arrays | {key: edit(arrays[key])})


def with_model(name, content):
    return with_files({f"models/{name}": content}, models=sorted({"cascade.xml", "pose.onnx", name}))


def graph(nodes, weights=()):
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "xy"]
    return helper.make_graph(nodes, "test", *ends, weights)


def model(body):
    return helper.make_model(body, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString()


def outside_tensor():
    tensor = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[1], data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="weights.bin")
    return tensor


def _flipped():
    content = bytearray(KEPT.read_bytes())
    content[len(content) // 2] ^= 1
    return bytes(content)


def _npy(array):
    file = io.BytesIO()
    np.save(file, array, allow_pickle=True)
    return file.getvalue()


def _declaring(descr, shape, body):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": descr, "fortran_order": False, "shape": shape})
    return zip_of({"manifold.means.npy": file.getvalue() + body})


def _zeros(name, megabytes, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method, compresslevel=1) as archive, archive.open(name, "w") as file:
        for _ in range(megabytes):
            file.write(bytes(2**20))
    return buffer.getvalue()


def _narrowed(arrays):
    return arrays | {key: arrays[key][..., :100] for key in ("manifold.means", "manifold.bases")}


_ADD = helper.make_node("Add", ["x", "w"], ["y"])
BAD = {
    "truncated": (lambda: KEPT.read_bytes()[:-100], "damaged"),
    "empty": (lambda: b"", "not a bundle"),
    "flipped byte": (_flipped, "damaged"),
    "swapped file": (lambda: zip_of(kept_files() | {POSE_FILE: b"\x08\x08"}), "pose.onnx does not match its hash"),
    "missing file": (lambda: zip_of({k: v for k, v in kept_files().items() if k != ANNA_FILE}), "lacks people/anna"),
    "unlisted file": (lambda: zip_of(kept_files() | {"run.py": b""}), "does not list"),
    "path upwards": (lambda: with_files({"models/../../escaped": b""}), "leads out of the archive"),
    "absolute path": (lambda: with_files({"/escaped": b""}), "leads out of the archive"),
    "windows path": (lambda: with_files({"..\\escaped": b""}), "leads out of the archive"),
    "path as a model": (lambda: with_files({}, models=["../escaped"]), "must be a valid model name"),
    "path as an id": (lambda: with_files({}, people=[{"name": "x", "id": "../x"}]), "must be a valid person id"),
    "bomb": (lambda: _zeros("manifest.json", 257), "limit of 256 MB"),
    "bomb inside": (lambda: with_files({ANNA_FILE: _zeros("manifold.means.npy", 257)}), "limit of 256 MB"),
    "bzip2": (lambda: _zeros("manifest.json", 1, zipfile.ZIP_BZIP2), "other than deflate"),
    "pickled array": (lambda: with_files({ANNA_FILE: zip_of({"a.npy": _npy(np.array([{}]))})}), "pickled array"),
    "pickle": (lambda: with_files({ANNA_FILE: pickle.dumps({})}), "people/anna.npz"),
    "pickled model": (lambda: with_model("strangers.npz", _declaring("|O", (1,), pickle.dumps([1]))), "pickled"),
    "vast array": (lambda: with_files({ANNA_FILE: _declaring("<f4", (10**6, 10**6), b"")}), "that it declares"),
    "outside weights": (lambda: with_model("pose.onnx", model(graph([_ADD], [outside_tensor()]))), "files outside"),
    "not a graph": (lambda: with_model("pose.onnx", b"graph"), "not an ONNX graph"),
    "broken graph": (lambda: with_model("pose.onnx", model(graph([_ADD]))), "self-test"),
    "graph of another shape": (
        lambda: with_model("pose.onnx", model(graph([_ADD], [helper.make_tensor("w", 1, [7], [0] * 7)]))),
        "self-test",
    ),
    "broken cascade": (lambda: with_model("cascade.xml", kept_files()["models/cascade.xml"][:9000]), "self-test"),
    "wrong shape": (lambda: with_array("manifold.reaches", np.transpose), "manifold.reaches has the wrong shape"),
    "wrong rank": (lambda: with_array("manifold.bases", np.ravel), "manifold.bases has the wrong shape"),
    "wrong width": (lambda: with_arrays(_narrowed), "wrong shape of anna's manifold"),
    "wrong strangers": (lambda: with_model("strangers.npz", to_npz({"features": np.ones((2, 5))})), "wrong shape"),
    "missing array": (lambda: with_arrays(lambda arrays: dict(list(arrays.items())[1:])), "is missing"),
    "not a number": (lambda: with_array("manifold.means", lambda means: means * np.nan), "not finite"),
    "matches everyone": (lambda: with_array("manifold.chance_likeness", lambda each: each - 50), "no face gives"),
    "newer format": (lambda: with_files({}, format_version=3, people="laid out anew"), "upgrade doorface"),
    "newer profile": (lambda: with_files({}, profile="future"), "upgrade doorface"),
    "missing model": (lambda: with_files({}, profile="learned"), "lacks the model"),
    "nobody": (lambda: with_files({}, people=[]), "lists nobody"),
    "listed twice": (lambda: with_files({}, people=[{"name": "anna", "id": "anna"}] * 2), "twice"),
    "no time zone": (lambda: with_files({}, created="2026-02-01"), "no time zone"),
}
