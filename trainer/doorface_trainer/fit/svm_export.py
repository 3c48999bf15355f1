"""ICA followed by a kernel SVM, as a scikit-learn pipeline and, through skl2onnx, as an ONNX graph."""

import warnings
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper
from skl2onnx import convert_sklearn, update_registered_converter
from skl2onnx.common.data_types import FloatTensorType
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from doorface.vision.model.arrays import Floats
from doorface_trainer.fit.common import principal_modes
from doorface_trainer.networks.portable import IR_VERSION, OPSET

COMPONENTS = 200


class ArchitectureOne(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Bartlett's Architecture I (Kumar 2.2): ICA of the eigenimages, with pixels as samples."""

    def fit(self, faces: Floats, _labels: object = None) -> "ArchitectureOne":
        eigenimages = principal_modes(faces, COMPONENTS).astype(np.float64)
        with warnings.catch_warnings():
            # Any rotation on the way is as good to an RBF kernel.
            warnings.simplefilter("ignore", ConvergenceWarning)
            ica = FastICA(whiten="unit-variance", max_iter=400, random_state=0).fit(eigenimages.T)
        self.mean_ = faces.mean(axis=0).astype(np.float32)
        # A face's coefficients on the independent basis images.
        self.projection_ = (eigenimages.T @ ica.mixing_ * np.sqrt(faces.shape[1])).astype(np.float32)
        return self

    def transform(self, windows: Floats) -> Floats:
        return np.asarray((windows - self.mean_) @ self.projection_)


def export(ica: ArchitectureOne, svm: SVC) -> bytes:
    """(n, pixels) to (n, 1) margins. Support vectors are stored as half floats."""
    for kind, alias, columns, convert in (
        (ArchitectureOne, "coefficients", ica.projection_.shape[1], _convert_ica),
        (SVC, "margin", 1, _convert_svm),
    ):
        update_registered_converter(
            kind, alias, _shape(columns), convert, parser=_parser(alias), options={"zipmap": [True, False]}
        )
    model = convert_sklearn(
        Pipeline([("ica", ica), ("svm", svm)]),
        name="ica_svm",
        initial_types=[("windows", FloatTensorType([None, len(ica.mean_)]))],
        target_opset=OPSET,
    )
    model.ir_version = IR_VERSION
    return bytes(model.SerializeToString())


def _parser(kind: str) -> Any:
    def parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
        operator = scope.declare_local_operator(kind, model)
        operator.inputs = inputs
        operator.outputs.append(scope.declare_local_variable(kind, FloatTensorType()))
        return operator.outputs

    return parse


def _shape(columns: int) -> Any:
    def calculate(operator: Any) -> None:
        operator.outputs[0].type = FloatTensorType([None, columns])

    return calculate


class _Graph:
    """Adds nodes to skl2onnx's container, with arrays as constants."""

    def __init__(self, scope: Any, container: Any) -> None:
        self._scope, self._container = scope, container

    def node(self, kind: str, *inputs: str | Floats, output: str | None = None, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = output or str(self._scope.get_unique_variable_name(kind))
        name = self._scope.get_unique_operator_name(kind)
        self._container.add_node(kind, names, output, name=name, op_version=OPSET, **attributes)
        return output

    def _constant(self, array: Floats) -> str:
        name = str(self._scope.get_unique_variable_name("constant"))
        self._container.add_initializer(name, None, None, numpy_helper.from_array(array, name))
        return name


def _convert_ica(scope: Any, operator: Any, container: Any) -> None:
    ica, node = operator.raw_operator, _Graph(scope, container).node
    centred = node("Sub", operator.inputs[0].full_name, ica.mean_)
    node("MatMul", centred, ica.projection_, output=operator.outputs[0].full_name)


def _convert_svm(scope: Any, operator: Any, container: Any) -> None:
    """(3) as matrix products, which run 20 times faster than the stock SVMClassifier operator."""
    svm, points, node = operator.raw_operator, operator.inputs[0].full_name, _Graph(scope, container).node
    vectors = svm.support_vectors_.astype(np.float16)
    lengths = (vectors.astype(np.float32) ** 2).sum(axis=1)
    # -gamma |x - z|² = 2 gamma x·z - gamma |z|² - gamma |x|²
    stored = node("Cast", vectors, to=TensorProto.FLOAT)
    partial = node("Gemm", points, stored, lengths, alpha=2 * svm.gamma, beta=-svm.gamma, transB=1)
    own = node("Mul", node("ReduceSumSquare", points, axes=[1]), np.array([svm.gamma], np.float32))
    kernel = node("Exp", node("Sub", partial, own))
    weights, bias = svm.dual_coef_.T.astype(np.float32), svm.intercept_.astype(np.float32)
    node("Gemm", kernel, weights, bias, output=operator.outputs[0].full_name)
