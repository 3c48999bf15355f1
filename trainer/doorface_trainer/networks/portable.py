"""Rewrites the published networks as ONNX graphs that every supported onnxruntime loads."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from doorface.vision.model.arrays import Floats

# The newest pair that the oldest supported runtime accepts.
IR_VERSION = 8
OPSET = 13
MIN_FOLDED_COMPLEMENT = 0.01


def portable_yunet(published: bytes) -> bytes:
    """Frees the input's size, which is published as 640 x 640."""
    graph = onnx.load_from_string(published).graph
    shape = graph.input[0].type.tensor_type.shape
    shape.dim[2].dim_param, shape.dim[3].dim_param = "height", "width"
    for output in graph.output:
        output.type.tensor_type.shape.dim[1].dim_param = f"{output.name}_cells"
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    return serialise(graph, list(graph.node), constants)


def portable_sface(published: bytes, optimised: bool = True) -> bytes:
    """Folds the block-quantised weights to floats. If `optimised`, also replaces the slow PRelu and Gemm operators."""
    graph = onnx.load_from_string(published).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type == "DequantizeLinear":
            constants[node.output[0]] = _dequantise(node, constants)
        elif node.op_type == "Reshape" and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]].reshape(constants[node.input[1]])
        elif node.op_type == "PRelu" and optimised:
            nodes += _prelu_from_relu(node, constants)
        elif node.op_type == "Gemm" and optimised:
            nodes += _gemm_in_bytes(node, constants)
        else:
            nodes.append(node)
    return serialise(graph, nodes, constants)


def _dequantise(node: onnx.NodeProto, constants: dict[str, Floats]) -> Floats:
    attributes = {attribute.name: attribute.i for attribute in node.attribute}
    values, scales, zero_points = (constants[name].astype(np.float32) for name in node.input)
    axis = attributes["axis"]
    block_of = np.arange(values.shape[axis]) // attributes["block_size"]
    return np.asarray((values - zero_points.take(block_of, axis)) * scales.take(block_of, axis))


def _prelu_from_relu(node: onnx.NodeProto, constants: dict[str, Floats]) -> list[onnx.NodeProto]:
    """PRelu(x) = Relu(x)·(1 - a) + a·x, which more than halves the network's time."""
    (source, slope), (result,) = node.input, node.output
    complement, kept, leaked = (f"{result}_{part}" for part in ("complement", "kept", "leaked"))
    constants[complement] = 1 - constants[slope]
    if constants[complement].min() > MIN_FOLDED_COMPLEMENT:
        # A positive factor can go before the Relu, where the runtime folds it into the convolution.
        constants[slope] = constants[slope] / constants[complement]
        parts = [("Mul", [source, complement], f"{result}_scaled"), ("Relu", [f"{result}_scaled"], kept)]
        source = f"{result}_scaled"
    else:
        parts = [("Relu", [source], f"{result}_rectified"), ("Mul", [f"{result}_rectified", complement], kept)]
    parts += [("Mul", [source, slope], leaked), ("Add", [kept, leaked], result)]
    return [helper.make_node(kind, inputs, [output]) for kind, inputs, output in parts]


def _gemm_in_bytes(node: onnx.NodeProto, constants: dict[str, Floats]) -> list[onnx.NodeProto]:
    """The last layer holds two thirds of the weights and uses each once, so its cost is that of reading them.

    Both factors are unsigned, since products of mixed sign saturate on x86 processors without VNNI.
    """
    (source, weights, bias), (result,) = node.input, node.output
    columns = constants[weights].T
    scales = np.abs(columns).max(axis=0) / 127
    constants["fc_weights"] = np.ascontiguousarray((columns / scales).round() + 128, np.uint8)
    constants["fc_weight_zero"], constants["fc_weight_scales"] = np.array(128, np.uint8), scales
    return [
        helper.make_node("DynamicQuantizeLinear", [source], ["fc_input", "fc_input_scale", "fc_input_zero"]),
        helper.make_node("MatMulInteger", ["fc_input", "fc_weights", "fc_input_zero", "fc_weight_zero"], ["fc_sums"]),
        helper.make_node("Cast", ["fc_sums"], ["fc_floats"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Mul", ["fc_input_scale", "fc_weight_scales"], ["fc_scales"]),
        helper.make_node("Mul", ["fc_floats", "fc_scales"], ["fc_products"]),
        helper.make_node("Add", ["fc_products", bias], [result]),
    ]


def serialise(original: onnx.GraphProto, nodes: list[onnx.NodeProto], constants: dict[str, Floats]) -> bytes:
    """Of `original`, keeps the name, the outputs and the first input: SFace also lists stale weights as inputs."""
    used = {name for node in nodes for name in node.input}
    weights = [numpy_helper.from_array(value, name) for name, value in constants.items() if name in used]
    graph = helper.make_graph(nodes, original.name, original.input[:1], original.output, weights)
    model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])
    return bytes(model.SerializeToString())
